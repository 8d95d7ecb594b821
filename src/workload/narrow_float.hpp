#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "base/bytes.hpp"

namespace workbench::workload {

// A float format of 8 or 16 bits. Millions of elements pass through these, so they are inline and
// work on the bits.
template <int exponent_bits, int fraction_bits, bool has_infinity = true>
struct NarrowFloat {
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr u64 sign = u64{1} << (exponent_bits + fraction_bits), nan = sign - 1;
  // Infinity, or the largest number where there is none.
  static constexpr u64 top = has_infinity ? sign - (u64{1} << fraction_bits) : nan - 1;
  static constexpr int dropped_bits = 52 - fraction_bits;
  static constexpr u64 rebias = u64{1023 - bias} << fraction_bits;
  static constexpr int sign_shift = 63 - exponent_bits - fraction_bits;

  static constexpr double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<u64>(1023 + exponent) << 52);
  }

  static double widen(u64 bits) {
    const u64 size = bits & nan;
    auto value = std::bit_cast<double>((size + rebias) << dropped_bits);
    if (size >> fraction_bits == 0)
      value = static_cast<double>(size) * power_of_two(1 - bias - fraction_bits);
    if (has_infinity && size == top) value = std::numeric_limits<double>::infinity();
    if (size > top) value = std::numeric_limits<double>::quiet_NaN();
    return std::bit_cast<double>(std::bit_cast<u64>(value) | (bits & sign) << sign_shift);
  }

  // Straight from the double: going through a float would round twice.
  static u64 narrow(double value) {
    const auto bits = std::bit_cast<u64>(value);
    const u64 size = bits << 1 >> 1, own_sign = bits >> sign_shift & sign;
    if (size > u64{0x7ff} << 52) return nan;
    if (size < std::bit_cast<u64>(power_of_two(1 - bias))) {
      // The last place of this sum is the smallest subnormal, so the addition does the rounding.
      constexpr double anchor = power_of_two(1 - bias + dropped_bits);
      const double sum = std::bit_cast<double>(size) + anchor;
      return own_sign | (std::bit_cast<u64>(sum) - std::bit_cast<u64>(anchor));
    }
    const u64 half = (u64{1} << (dropped_bits - 1)) - 1 + (size >> dropped_bits & 1);
    return own_sign | std::min(((size + half) >> dropped_bits) - rebias, top);
  }
};

inline constexpr NarrowFloat<4, 3, false> e4m3_format;
inline constexpr NarrowFloat<5, 2> e5m2_format;
inline constexpr NarrowFloat<5, 10> f16_format;
inline constexpr NarrowFloat<8, 7> bf16_format;

}  // namespace workbench::workload
