// Sums and products in f32 and f64.

#include "emu/ops/float_math.hpp"
#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

enum class Operation { add, multiply, fused };

constexpr unsigned source_count(Operation operation) {
  return operation == Operation::fused ? 3 : 2;
}

struct alignas(u64) FloatMode {
  std::array<Sign, 3> signs{};
  Rounding rounding = Rounding::nearest;
  bool flush : 1 = false;
  bool saturate : 1 = false;
  bool bfloat : 1 = false;   // FHADD and FHFMA
  std::array<u8, 2> half{};  // likewise
  s8 scale = 0;              // FMUL.M2 is 1, and .D2 is -1
};

// How much of `FloatMode` a handler honours. The fewer, the faster.
enum class Features { none, signs, all };

template <Operation Kind, class Number>
Number calculate(Number a, Number b, Number c) {
  if (Kind == Operation::add) return a + b;
  return Kind == Operation::multiply ? a * b : std::fma(a, b, c);
}

template <class Word, Operation Kind, Features Honoured>
void arithmetic(const Op& op, Registers file) {
  const auto mode = mode_of<FloatMode>(op);
  const Lanes<Word> a(op, file, 0), b(op, file, 1), c(op, file, source_count(Kind) - 1);
  const auto read = [&](Word bits, std::size_t slot) {
    if (Honoured != Features::none) bits = mode.signs[slot].apply(bits);
    if (Honoured == Features::all) bits = format_of<Word>.flush_if(mode.flush, bits);
    return as_number(bits);
  };
  produce<Word>(op, file, [&](unsigned lane) {
    const auto x = read(a[lane], 0), y = read(b[lane], 1), z = read(c[lane], 2);
    Word bits = with_nan_rule(calculate<Kind>(x, y, z), a[lane], b[lane], c[lane]);
    if (Honoured != Features::all) return bits;
    const auto doubled = calculate<Kind>(x + x, y, z + z);
    bits = Kind == Operation::add
               ? format_of<Word>.flush_if(mode.flush, bits)
               : format_of<Word>.flush_result_if(mode.flush, bits, as_bits(doubled));
    return bits ^ ((bits ^ format_of<Word>.saturate(bits)) & ones_if<Word>(mode.saturate));
  });
}

// With its sources widened, an f32 operation is exact in f64 but for the sum.
u32 finish_in_f32(FloatMode mode, double product, double addend) {
  double sum = sticky_sum(product, addend);
  // Terms that cancel give -0 when rounding down.
  if (sum == 0 && mode.rounding == Rounding::down) sum = -(-product - addend);
  const auto bits = static_cast<u32>(narrow(f32, mode.rounding, sum));
  return mode.saturate ? f32.saturate(bits) : bits;
}

void multiply_and_scale(const Op& op, Registers file) {
  const auto mode = mode_of<FloatMode>(op);
  const auto read = [&](std::size_t slot, unsigned lane) {
    const u32 bits = mode.signs.at(slot).apply(source(op, file, slot)[lane]);
    return widen(f32, f32.flush_if(mode.flush, bits));
  };
  produce_slowly(op, file, false, [&](unsigned lane) {
    const double product = std::ldexp(read(0, lane) * read(1, lane), mode.scale);
    return f32.flush_result_if(mode.flush, finish_in_f32(mode, product, std::copysign(0, product)),
                               static_cast<u32>(narrow(f32, mode.rounding, 2 * product)));
  });
}

// The last source is f32, and those before it are 16-bit floats.
template <Operation Kind>
void mixed_precision(const Op& op, Registers file) {
  constexpr unsigned last = source_count(Kind) - 1;
  const auto mode = mode_of<FloatMode>(op);
  produce_slowly(op, file, false, [&](unsigned lane) {
    double product = 1;
    for (unsigned slot = 0; slot < last; ++slot) {
      const u32 half = source(op, file, slot)[lane] >> (16 * mode.half.at(slot));
      product *= widen(mode.bfloat ? bf16 : f16, mode.signs.at(slot).apply(half, 0x8000U));
    }
    return finish_in_f32(mode, product,
                         widen(f32, mode.signs[last].apply(source(op, file, last)[lane])));
  });
}

template <class Word, Operation Kind>
Form decode_operation(Decoder& decoder, FloatMode mode = {}) {
  constexpr bool single = sizeof(Word) == sizeof(u32);
  constexpr Features most = single ? Features::all : Features::signs;
  mode.rounding = take_rounding(decoder);
  mode.flush = single && decoder.take("FTZ");
  mode.saturate = single && decoder.take("SAT");
  decoder.result(format_of<Word>.words());
  bool has_signs = false;
  for (unsigned slot = 0; slot < source_count(Kind); ++slot) {
    mode.signs.at(slot) = decoder.float_source(format_of<Word>.words());
    has_signs |= mode.signs.at(slot).any();
  }
  if (mode.scale != 0) return decoder.finish(multiply_and_scale, mode);
  if (mode.rounding != Rounding::nearest)
    return decoder.finish(rounded<FloatMode, arithmetic<Word, Kind, most>>, mode);
  if (mode.flush || mode.saturate)
    return decoder.finish(vectorised<arithmetic<Word, Kind, most>>(), mode);
  if constexpr (single) {
    if (!has_signs) return decoder.finish(vectorised<arithmetic<Word, Kind, Features::none>>());
  }
  return decoder.finish(vectorised<arithmetic<Word, Kind, Features::signs>>(), mode);
}

// FADD2, FMUL2 and FFMA2 work on two f32 at once. A source is a pair in either order, or one
// number.
struct alignas(u64) PairMode {
  std::array<Sign, 3> signs{};
  Rounding rounding;
  bool flush;
  u8 words = 0;  // two bits for each source: the word that the low result takes, and the high one
};

template <Operation Kind>
void on_pairs(const Op& op, Registers file) {
  const auto mode = mode_of<PairMode>(op);
  std::array<Row, 5> rows;
  Op single{.mode = pack_mode(FloatMode{mode.signs, mode.rounding, mode.flush}),
            .sources = {2, 3, 4}};
  for (u16 half = 0; half < 2; ++half) {
    for (unsigned slot = 0; slot < source_count(Kind); ++slot)
      rows[2 + slot] = source(op, file, slot, mode.words >> (2 * slot + half) & 1);
    single.results[0] = half;
    rounded<FloatMode, arithmetic<u32, Kind, Features::all>>(single,
                                                             {rows.data(), file.predicates});
  }
  std::copy_n(rows.begin(), 2, &result(op, file));
}

template <Operation Kind>
Form decode_pairs(Decoder& decoder) {
  PairMode mode{.rounding = take_rounding(decoder), .flush = decoder.take("FTZ")};
  decoder.result(2);
  for (unsigned slot = 0; slot < source_count(Kind); ++slot) {
    const u8 words = decoder.take_suffix("F32x2.HI_LO")   ? 2
                     : decoder.take_suffix("F32x2.LO_HI") ? 1
                                                          : 0;
    if (words == 0) decoder.take_suffix("F32");
    mode.words |= words << 2 * slot;
    mode.signs.at(slot) = decoder.float_source(words == 0 ? 1 : 2);
  }
  return decoder.finish(on_pairs<Kind>, mode);
}

template <Operation Kind>
Form decode_mixed(Decoder& decoder) {
  FloatMode mode{.rounding = take_rounding(decoder),
                 .saturate = decoder.take("SAT"),
                 .bfloat = decoder.take("BF16")};
  decoder.result();
  for (unsigned slot = 0; slot < source_count(Kind); ++slot) {
    if (slot + 1 < source_count(Kind)) mode.half.at(slot) = decoder.take_part(16);
    mode.signs.at(slot) = decoder.float_source();
  }
  return decoder.finish(mixed_precision<Kind>, mode);
}

}  // namespace

Form decode_fadd(Decoder& decoder) { return decode_operation<u32, Operation::add>(decoder); }
Form decode_ffma(Decoder& decoder) { return decode_operation<u32, Operation::fused>(decoder); }

Form decode_fmul(Decoder& decoder) {
  const auto scale =
      decoder.take<s8>({{"D8", -3}, {"D4", -2}, {"D2", -1}, {"M2", 1}, {"M4", 2}, {"M8", 3}});
  return decode_operation<u32, Operation::multiply>(decoder, {.scale = scale.value_or(0)});
}

Form decode_fadd2(Decoder& decoder) { return decode_pairs<Operation::add>(decoder); }
Form decode_fmul2(Decoder& decoder) { return decode_pairs<Operation::multiply>(decoder); }
Form decode_ffma2(Decoder& decoder) { return decode_pairs<Operation::fused>(decoder); }

Form decode_dadd(Decoder& decoder) { return decode_operation<u64, Operation::add>(decoder); }
Form decode_dmul(Decoder& decoder) { return decode_operation<u64, Operation::multiply>(decoder); }
Form decode_dfma(Decoder& decoder) { return decode_operation<u64, Operation::fused>(decoder); }

Form decode_fhadd(Decoder& decoder) { return decode_mixed<Operation::add>(decoder); }
Form decode_fhfma(Decoder& decoder) { return decode_mixed<Operation::fused>(decoder); }

}  // namespace workbench::emu
