#pragma once

#include <array>

#include "emu/ops/float_format.hpp"

// The sums of a tensor core, which does not add as IEEE 754 does: it lines up C and all the exact
// products under the largest exponent, cuts each off some bits below that, and rounds their sum
// once.
namespace workbench::emu {

// The products go in tiles of these rows and columns, whose elements are 32-bit patterns.
inline constexpr unsigned tile_rows = 16, tile_columns = 8, most_depth = 32;

using TileA = std::array<std::array<u32, most_depth>, tile_rows>;
using TileB = std::array<std::array<u32, tile_columns>, most_depth>;
using TileC = std::array<std::array<u32, tile_columns>, tile_rows>;

struct DotRule {
  FloatFormat a, b;
  u8 depth;
  bool sums_in_f16 : 1 = false;
  bool negates : 1 = false;
  bool is_coarse : 1 = false;  // it keeps 13 bits instead of 25, as for fp8 on a warpgroup
};

// A product's exponent is the sum of its factors', whatever the product of their significands.
template <unsigned Count>
struct alignas(32) Factors {
  std::array<float, Count> significands;
  std::array<s32, Count> exponents;
};

// Multiplies one A by any number of Bs.
class FloatProduct {
 public:
  FloatProduct(DotRule rule, const TileA& a);
  void accumulate(const TileB& b, TileC& sums) const;

 private:
  DotRule rule_;
  Factors<tile_rows * most_depth> a_;
};

// The same for bytes.
struct IntegerRule {
  u8 depth;
  bool a_signed = false, b_signed = false;
  bool saturates = false;
  bool counts_bits = false;  // of a and b, in place of their product
};

void accumulate_integers(IntegerRule rule, const TileA& a, const TileB& b, TileC& sums);

}  // namespace workbench::emu
