#include "emu/ops/dot_products.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

constexpr s32 of_zero = -1000, of_special = 10000, lowest_alignment = -133;

// An infinity or a NaN is its own significand.
void split(FloatFormat format, bool negates, const u32* elements, unsigned count,
           float* significands, s32* exponents) {
  const u32 drop = format == tf32 ? 13 : 0, fraction_bits = format.fraction_bits;
  const auto sign_bit = static_cast<u32>(format.sign_bit()),
             largest = static_cast<u32>(format.largest());
  const u32 infinity = format.exponent_bits >= 5 ? largest + 1 : 0, flip = negates ? sign_bit : 0;
  const s32 bias = format.bias();
  const float unit = as_number((127 - fraction_bits) << 23);
  for (unsigned i = 0; i < count; ++i) {
    const u32 bits = elements[i] >> drop ^ flip, magnitude = bits & (sign_bit - 1);
    const s32 field = std::max(static_cast<s32>(magnitude >> fraction_bits), 1);
    const float size =
        static_cast<float>(static_cast<s32>(magnitude) - ((field - 1) << fraction_bits)) * unit;
    const u32 is_special = ones_if(static_cast<s32>(magnitude) > static_cast<s32>(largest));
    const u32 special = 0x7f80'0000 | (ones_if(magnitude != infinity) & 0x40'0000);
    significands[i] = as_number((as_bits(size) & ~is_special) | (special & is_special) |
                                (ones_if((bits & sign_bit) != 0) << 31));
    exponents[i] = is_special != 0 ? of_special : magnitude == 0 ? of_zero : field - bias;
  }
}

using Columns = std::array<s32, tile_columns>;

// significand * 2^shift, cut to a whole number. Anything too small to count gives 0.
s32 aligned(float significand, s32 shift) {
  return static_cast<s32>(significand *
                          as_number(static_cast<u32>(std::max(shift + 127, 0)) << 23));
}

[[gnu::noinline]] u32 round_sum(DotRule rule, double exact) {
  const FloatFormat format = rule.sums_in_f16 ? f16 : f32;
  const bool to_nearest = rule.sums_in_f16 || !(std::abs(exact) < 0x1p128);
  u32 bits = narrow(format, to_nearest ? Rounding::nearest : Rounding::toward_zero, exact);
  if (rule.is_coarse && !to_nearest) bits &= ~0x3ffU;
  return format.magnitude(bits) == 0 ? 0 : bits;
}

struct Operands {
  DotRule rule;
  const float* a_significands;
  const s32* a_exponents;
  const Factors<most_depth * tile_columns>& b;
  const float* c_significands;
  const s32* c_exponents;
};

[[gnu::noinline]] u32 special_sum(const Operands& row, unsigned column) {
  float rough = row.c_significands[column];
  for (unsigned k = 0; k < row.rule.depth; ++k)
    rough += row.a_significands[k] * row.b.significands[k * tile_columns + column];
  return round_sum(row.rule, rough);
}

void accumulate_row(const Operands& row, std::array<u32, tile_columns>& sums) {
  using Integers [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = s32;
  using Floats [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
  const auto* const exponents = reinterpret_cast<const Integers*>(row.b.exponents.data());
  const auto* const significands = reinterpret_cast<const Floats*>(row.b.significands.data());
  const unsigned depth = row.rule.depth;
  const s32 kept_bits = row.rule.is_coarse ? 13 : 25;

  const Integers of_c = *reinterpret_cast<const Integers*>(row.c_exponents);
  Integers top = of_c > lowest_alignment ? of_c : lowest_alignment;
  for (unsigned k = 0; k < depth; ++k) {
    const Integers exponent = exponents[k] + row.a_exponents[k];
    top = exponent > top ? exponent : top;
  }

  std::array<double, tile_columns> exact;
  Columns tops;
  std::memcpy(&tops, &top, sizeof tops);
  for (unsigned column = 0; column < tile_columns; ++column)
    exact[column] = aligned(tops[column] > of_special / 2 ? 0 : row.c_significands[column],
                            row.c_exponents[column] - tops[column] + kept_bits);
  // Sixteen products could overflow 32 bits.
  const Integers lift = kept_bits + 127 - top, is_finite = top < of_special / 2;
  for (unsigned first = 0; first < depth; first += 8) {
    Integers part{};
    for (unsigned k = first; k < std::min(first + 8, depth); ++k) {
      const Integers shift = exponents[k] + row.a_exponents[k] + lift;
      const Floats term = significands[k] * row.a_significands[k] *
                          reinterpret_cast<Floats>((shift > 0 ? shift : 0) << 23);
      part += __builtin_convertvector(
          reinterpret_cast<Floats>(reinterpret_cast<Integers>(term) & is_finite), Integers);
    }
    for (unsigned column = 0; column < tile_columns; ++column) exact[column] += part[column];
  }

  const u64 kept = ~low_bits(52 - std::min(kept_bits, 23));
  u32 needs_care = ones_if(row.rule.sums_in_f16);
  for (unsigned column = 0; column < tile_columns; ++column) {
    exact[column] *= power_of_two(std::min(tops[column], 500) - kept_bits);
    sums[column] = as_bits(static_cast<float>(as_number(as_bits(exact[column]) & kept)));
    // Beyond these exponents, the sum may be special, or too large or too small for a normal
    // number.
    needs_care |=
        ones_if(tops[column] > 100) | (ones_if(tops[column] < -100) & ones_if(exact[column] != 0));
  }
  for (unsigned column = 0; needs_care != 0 && column < tile_columns; ++column)
    sums[column] = tops[column] > of_special / 2 ? special_sum(row, column)
                                                 : round_sum(row.rule, exact[column]);
}

void accumulate_floats(DotRule rule, const Factors<tile_rows * most_depth>& a, const TileB& b_bits,
                       TileC& sums) {
  Factors<most_depth * tile_columns> b;
  Factors<tile_rows * tile_columns> c;
  for (unsigned at = 0; at < rule.depth * tile_columns; at += tile_columns)
    split(rule.b, false, b_bits[at / tile_columns].data(), tile_columns, &b.significands[at],
          &b.exponents[at]);
  for (unsigned row = 0, at = 0; row < tile_rows; ++row, at += tile_columns)
    split(rule.sums_in_f16 ? f16 : f32, false, sums[row].data(), tile_columns, &c.significands[at],
          &c.exponents[at]);
  for (unsigned row = 0; row < tile_rows; ++row)
    accumulate_row({rule, &a.significands[row * most_depth], &a.exponents[row * most_depth], b,
                    &c.significands[row * tile_columns], &c.exponents[row * tile_columns]},
                   sums[row]);
}

void split_rows(DotRule rule, const TileA& bits, Factors<tile_rows * most_depth>& a) {
  for (unsigned row = 0; row < tile_rows; ++row)
    for (unsigned k = 0; k < rule.depth; k += 8)
      split(rule.a, rule.negates, &bits[row][k], 8, &a.significands[row * most_depth + k],
            &a.exponents[row * most_depth + k]);
}

void accumulate_bytes(IntegerRule rule, const TileA& a, const TileB& b, TileC& sums) {
  const auto extend = [](u32 byte, bool is_signed) {
    const u32 sign = is_signed ? 0x80 : 0;
    return static_cast<s32>((byte ^ sign) - sign);
  };
  for (unsigned row = 0; row < tile_rows; ++row) {
    Columns dots{};
    for (unsigned k = 0; k < rule.depth && !rule.counts_bits; ++k)
      for (unsigned column = 0; column < tile_columns; ++column)
        dots[column] += extend(a[row][k], rule.a_signed) * extend(b[k][column], rule.b_signed);
    for (unsigned k = 0; k < rule.depth && rule.counts_bits; ++k)
      for (unsigned column = 0; column < tile_columns; ++column)
        dots[column] += std::popcount(a[row][k] & b[k][column]);
    for (unsigned column = 0; column < tile_columns; ++column) {
      const s64 sum = s64{static_cast<s32>(sums[row][column])} + dots[column];
      sums[row][column] = rule.saturates ? std::clamp<s64>(sum, std::numeric_limits<s32>::min(),
                                                           std::numeric_limits<s32>::max())
                                         : sum;
    }
  }
}

}  // namespace

FloatProduct::FloatProduct(DotRule rule, const TileA& a) : rule_(rule) {
  static const auto split_all = vectorised<split_rows>();
  split_all(rule, a, a_);
}

void FloatProduct::accumulate(const TileB& b, TileC& sums) const {
  static const auto add = vectorised<accumulate_floats>();
  add(rule_, a_, b, sums);
}

void accumulate_integers(IntegerRule rule, const TileA& a, const TileB& b, TileC& sums) {
  static const auto add = vectorised<accumulate_bytes>();
  add(rule, a, b, sums);
}

}  // namespace workbench::emu
