#pragma once

#include "emu/ops/dot_products.hpp"

// How a warp's registers hold the tiles of a matrix product. Four neighbouring lanes, a quad, hold
// one row of A, C or D, or one column of B.
namespace workbench::emu {

inline constexpr unsigned quad = 4;

// Calls visit(line, k, element) for a factor of `lines` rows or columns. Each lane of a quad holds
// a register's worth in turn, and rows 8 to 15 take every other register.
template <unsigned Width>
void for_each_factor(const Row* registers, unsigned lines, unsigned depth, const auto& visit) {
  constexpr unsigned run = 32 / Width;
  const unsigned halves = lines / 8;
  for (unsigned group = 0; group < depth / (quad * run); ++group)
    for (unsigned half = 0; half < halves; ++half)
      for (unsigned lane = 0; lane < warp_size; ++lane)
#pragma GCC unroll 4
        for (unsigned i = 0; i < run; ++i)
          visit(8 * half + lane / quad, (group * quad + lane % quad) * run + i,
                static_cast<u32>(registers[group * halves + half][lane] >> i * Width &
                                 low_bits(Width)));
}

inline void for_each_factor(const Row* registers, unsigned width, unsigned lines, unsigned depth,
                            const auto& visit) {
  if (width == 8) return for_each_factor<8>(registers, lines, depth, visit);
  width == 16 ? for_each_factor<16>(registers, lines, depth, visit)
              : for_each_factor<32>(registers, lines, depth, visit);
}

inline TileA read_a(const Row* registers, unsigned width, unsigned rows, unsigned depth) {
  TileA a{};
  for_each_factor(registers, width, rows, depth,
                  [&](unsigned row, unsigned k, u32 bits) { a[row][k] = bits; });
  return a;
}

inline TileB read_b(const Row* registers, unsigned width, unsigned depth) {
  TileB b;
  for_each_factor(registers, width, tile_columns, depth,
                  [&](unsigned column, unsigned k, u32 bits) { b[k][column] = bits; });
  return b;
}

// C and D have two neighbouring columns in each lane: in two registers, or in one if they are f16.
inline TileC read_sums(const Row* registers, bool in_f16, unsigned rows) {
  TileC sums{};
  for (unsigned half = 0; half < rows / 8; ++half)
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      u32* pair = &sums[8 * half + lane / quad][lane % quad * 2];
      pair[0] = in_f16 ? registers[half][lane] & 0xffff : registers[2 * half][lane];
      pair[1] = in_f16 ? registers[half][lane] >> 16 : registers[2 * half + 1][lane];
    }
  return sums;
}

inline void write_sums(Row* registers, bool in_f16, unsigned rows, const TileC& sums) {
  for (unsigned half = 0; half < rows / 8; ++half)
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const u32* pair = &sums[8 * half + lane / quad][lane % quad * 2];
      registers[in_f16 ? half : 2 * half][lane] =
          in_f16 ? (pair[0] & 0xffff) | pair[1] << 16 : pair[0];
      if (!in_f16) registers[2 * half + 1][lane] = pair[1];
    }
}

}  // namespace workbench::emu
