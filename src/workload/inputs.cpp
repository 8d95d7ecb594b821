#include "workload/inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/random.hpp"

namespace workbench::workload {
namespace {

// 0, 1, the limits with and without a sign, and their neighbours, in a field of that many bits.
u64 boundary(Random& random, unsigned bits) {
  const u64 sign = u64{1} << (bits - 1), ones = sign | (sign - 1);
  const std::array<u64, 9> values = {0, 1, 2, ones, ones - 1, sign, sign + 1, sign - 1, sign - 2};
  return values[random.below(values.size())];
}

// Packed arithmetic and carry chains go wrong at the boundaries of bytes, halves and words.
u64 boundaries_in_parts(Random& random, unsigned bits) {
  const unsigned part_bits = std::min(bits, 8U << random.below(3));
  u64 value = 0;
  for (unsigned at = 0; at < bits; at += part_bits) {
    const u64 part =
        random.below(4) == 0 ? random.next() >> (64 - part_bits) : boundary(random, part_bits);
    value |= part << at;
  }
  return value;
}

u64 any_integer(Random& random, unsigned bits) {
  switch (random.below(8)) {
    case 0: return boundary(random, bits);
    case 1:
    case 2: return boundaries_in_parts(random, bits);
    case 3: {
      const u64 power = u64{1} << random.below(bits);
      return power + random.below(3) - 1;
    }
    case 4: return random.below(141) - 70;  // shift counts and small factors, of either sign
    default: return random.next();
  }
}

u64 integer_within(Random& random, Type type, Argument::Range range) {
  const auto low = static_cast<u64>(integer_value(type, range.low));
  const auto high = static_cast<u64>(integer_value(type, range.high));
  if (random.below(16) == 0) return random.below(2) == 0 ? low : high;
  return low + random.below(high - low + 1);
}

double float_within(Random& random, Type type, double low, double high) {
  // Over many orders of magnitude, an even spread would give nothing but the largest.
  constexpr double wide = 1e6;
  const double largest = std::max(std::abs(low), std::abs(high));
  const bool spans_zero = low <= 0 && high >= 0;
  const double smallest =
      spans_zero ? float_value(type, 1) : std::min(std::abs(low), std::abs(high));
  if (largest >= wide * (spans_zero ? 1 : smallest) && random.below(4) != 0) {
    const double size =
        std::exp2(std::lerp(std::log2(smallest), std::log2(largest), random.unit()));
    const double value = high <= 0 || (low < 0 && random.below(2) == 0) ? -size : size;
    if (value >= low && value <= high) return value;
  }
  return std::lerp(low, high, random.unit());
}

template <typename NextBits>
Bytes filled(const Argument& argument, NextBits next_bits) {
  Bytes bytes(argument.size_bytes());
  for (u64 i = 0; i < argument.count; ++i) store(argument.type, bytes, i, next_bits());
  return bytes;
}

}  // namespace

Bytes initial_content(const Argument& argument, u64 seed, std::size_t position) {
  if (!argument.given.empty()) return argument.given;
  if (argument.role == Argument::Role::out) return poisoned(argument, 0);

  Random random(Random(Random(seed).next() + position).next());
  const Type type = argument.type;
  const auto& range = argument.range;
  if (is_float(type)) {
    const double low = range ? float_value(type, range->low) : -2;
    const double high = range ? float_value(type, range->high) : 2;
    return filled(argument,
                  [&] { return float_bits(type, float_within(random, type, low, high)); });
  }
  if (range) return filled(argument, [&] { return integer_within(random, type, *range); });
  return filled(argument, [&] { return any_integer(random, 8 * size_of(type)); });
}

u64 poison_bits(Type type, int which) {
  const u64 pattern = (which == 0 ? 0xa5c3'96d2'b4e1'8d9b : 0x5a3c'692d'4b1e'7264) & all_bits(type);
  return is_float(type) ? pattern | float_bits(type, INFINITY) : pattern;
}

Bytes poisoned(const Argument& argument, int which) {
  return filled(argument, [bits = poison_bits(argument.type, which)] { return bits; });
}

}  // namespace workbench::workload
