// Warp-wide matrix products: D = A B + C, with A of m by k, B of k by 8, and C and D of m by 8.

#include <algorithm>
#include <bit>

#include "emu/ops/float_math.hpp"
#include "emu/ops/fragments.hpp"
#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

constexpr unsigned columns = tile_columns;

struct Shape {
  u8 rows = 0;
  u8 depth = 0;  // k

  [[nodiscard]] unsigned a_words(unsigned width) const {
    return rows * depth * width / (32 * warp_size);
  }
  [[nodiscard]] unsigned b_words(unsigned width) const {
    return columns * depth * width / (32 * warp_size);
  }
  [[nodiscard]] unsigned c_words(unsigned width) const {
    return rows * columns * width / (32 * warp_size);
  }
};

Form finish_product(Decoder& decoder, Handler handler, const auto& mode) {
  decoder.form().cross_lane = true;
  return decoder.finish(handler, mode);
}

// Integers.

struct alignas(u64) IntegerMode {
  u8 rows;
  IntegerRule rule;  // its depth is in bytes, also for BMMA
};

void integer_product(const Op& op, Registers file) {
  const auto [rows, rule] = mode_of<IntegerMode>(op);
  TileC sums = read_sums(&source(op, file, 2), false, rows);
  accumulate_integers(rule, read_a(&source(op, file, 0), 8, rows, rule.depth),
                      read_b(&source(op, file, 1), 8, rule.depth), sums);
  write_sums(&result(op, file), false, rows, sums);
}

void take_integer_operands(Decoder& decoder, Shape shape) {
  decoder.result(shape.c_words(32));
  decoder.require_suffix("ROW");
  decoder.source(shape.a_words(8));
  decoder.require_suffix("COL");
  decoder.source(shape.b_words(8));
  decoder.source(shape.c_words(32));
}

// f64: a chain of fused multiply-adds in the order of k.

struct alignas(u64) DoubleMode {
  Shape shape;
  Rounding rounding;
  std::array<Sign, 3> signs{};
};

u64 pair_at(const Row* registers, unsigned index, unsigned lane) {
  return u64{registers[2 * index + 1][lane]} << 32 | registers[2 * index][lane];
}

void double_product(const Op& op, Registers file) {
  const auto mode = mode_of<DoubleMode>(op);
  const unsigned halves = mode.shape.rows / 8;
  std::array<Row, 8> sums;
  for (unsigned index = 0; index < 2 * halves; ++index)
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const unsigned row_quad = lane / quad * quad,
                     column_quad = (lane % quad * 2 + index % 2) * quad;
      u64 sum = apply_sign(mode.signs[2], pair_at(&source(op, file, 2), index, lane));
      for (unsigned k = 0; k < mode.shape.depth; ++k) {
        const u64 a = apply_sign(
            mode.signs[0],
            pair_at(&source(op, file, 0), k / quad * halves + index / 2, row_quad + k % quad));
        const u64 b = apply_sign(mode.signs[1],
                                 pair_at(&source(op, file, 1), k / quad, column_quad + k % quad));
        sum = with_nan_rule(std::fma(as_number(a), as_number(b), as_number(sum)), a, b, sum);
      }
      sums[2 * index][lane] = static_cast<u32>(sum);
      sums[2 * index + 1][lane] = sum >> 32;
    }
  std::copy_n(sums.begin(), 4 * halves, &result(op, file));
}

// Narrower floats.

void float_product(const Op& op, Registers file) {
  const auto rule = mode_of<DotRule>(op);
  const unsigned width = std::bit_ceil(rule.a.width());
  TileC sums = read_sums(&source(op, file, 2), rule.sums_in_f16, tile_rows);
  FloatProduct(rule, read_a(&source(op, file, 0), width, tile_rows, rule.depth))
      .accumulate(read_b(&source(op, file, 1), width, rule.depth), sums);
  write_sums(&result(op, file), rule.sums_in_f16, tile_rows, sums);
}

Form finish_float_product(Decoder& decoder, Shape shape, FloatFormat a, FloatFormat b) {
  DotRule mode{a, b, shape.depth};
  mode.sums_in_f16 = mode.a != bf16 && mode.a != tf32 && decoder.take("F16");
  if (!mode.sums_in_f16) decoder.require("F32");
  const unsigned width = std::bit_ceil(mode.a.width());
  const unsigned b_words = shape.b_words(width);
  if (b_words != 1 && b_words != 2) decoder.refuse_modifiers();
  const unsigned c_words = shape.c_words(mode.sums_in_f16 ? 16 : 32);
  decoder.result(c_words);
  decoder.take_suffix("ROW");  // as sm_89 writes QMMA
  mode.negates = decoder.negatable_source(false, shape.a_words(width));
  decoder.take_suffix("COL");
  mode.negates ^= decoder.negatable_source(false, b_words);
  decoder.source(c_words);
  return finish_product(decoder, vectorised<float_product>(), mode);
}

// An 8 by 8 matrix of 16-bit elements, laid out as C is.
void transpose(const Op& op, Registers file) {
  const Row matrix = source(op, file, 0);
  produce_slowly(op, file, false, [&](unsigned lane) {
    const unsigned row = lane / quad, column = lane % quad * 2;
    const auto element = [&](unsigned line) {
      return matrix[line * quad + row / 2] >> row % 2 * 16 & 0xffff;
    };
    return element(column + 1) << 16 | element(column);
  });
}

}  // namespace

Form decode_imma(Decoder& decoder) {
  const auto shape =
      decoder.require<Shape>({{"8816", {8, 16}}, {"16816", {16, 16}}, {"16832", {16, 32}}});
  const auto take_sign = [&] { return decoder.require<bool>({{"S8", true}, {"U8", false}}); };
  const IntegerMode mode{shape.rows, {shape.depth, take_sign(), take_sign(), decoder.take("SAT")}};
  take_integer_operands(decoder, shape);
  return finish_product(decoder, integer_product, mode);
}

Form decode_bmma(Decoder& decoder) {
  const auto shape =
      decoder.require<Shape>({{"88128", {8, 16}}, {"168128", {16, 16}}, {"168256", {16, 32}}});
  decoder.require("AND");
  decoder.require("POPC");
  take_integer_operands(decoder, shape);
  return finish_product(decoder, integer_product,
                        IntegerMode{shape.rows, {.depth = shape.depth, .counts_bits = true}});
}

Form decode_dmma(Decoder& decoder) {
  const auto shape = decoder.require<Shape>({{"884", {8, 4}},
                                             {"8x8x4", {8, 4}},
                                             {"16x8x4", {16, 4}},
                                             {"16x8x8", {16, 8}},
                                             {"16x8x16", {16, 16}}});
  decoder.result(shape.c_words(64));
  const DoubleMode mode{
      shape,
      take_rounding(decoder),
      {decoder.float_source(shape.a_words(64)), decoder.float_source(shape.b_words(64)),
       decoder.float_source(shape.c_words(64))}};
  return finish_product(decoder, rounded<DoubleMode, double_product>, mode);
}

Form decode_hmma(Decoder& decoder) {
  const auto shape =
      decoder.require<Shape>({{"1684", {16, 4}}, {"1688", {16, 8}}, {"16816", {16, 16}}});
  const FloatFormat format =
      decoder.take<FloatFormat>({{"BF16", bf16}, {"TF32", tf32}}).value_or(f16);
  return finish_float_product(decoder, shape, format, format);
}

Form decode_qmma(Decoder& decoder) {
  const auto shape = decoder.require<Shape>({{"16816", {16, 16}}, {"16832", {16, 32}}});
  const auto take_type = [&] {
    return decoder.require<FloatFormat>({{"E4M3", e4m3}, {"E5M2", e5m2}});
  };
  const FloatFormat a = take_type();
  return finish_float_product(decoder, shape, a, take_type());
}

Form decode_movm(Decoder& decoder) {
  decoder.require("16");
  decoder.require("MT88");
  decoder.operands(1);
  decoder.form().cross_lane = true;
  return decoder.finish(transpose);
}

}  // namespace workbench::emu
