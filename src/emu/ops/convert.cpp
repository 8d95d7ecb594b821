// Conversions among integers and floats.

#include <algorithm>
#include <cmath>
#include <limits>

#include "emu/ops/float_math.hpp"
#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

struct IntegerType {
  u8 width : 7 = 32;
  bool is_signed : 1 = true;

  [[nodiscard]] unsigned words() const { return width > 32 ? 2 : 1; }
  [[nodiscard]] u64 highest() const { return low_bits(width - is_signed); }
  [[nodiscard]] s64 lowest() const { return is_signed ? static_cast<s64>(~highest()) : 0; }
};

std::optional<IntegerType> take_integer_type(Decoder& decoder) {
  return decoder.take<IntegerType>({{"U8", {8, false}},
                                    {"S8", {8, true}},
                                    {"U16", {16, false}},
                                    {"S16", {16, true}},
                                    {"U32", {32, false}},
                                    {"S32", {32, true}},
                                    {"U64", {64, false}},
                                    {"S64", {64, true}}});
}

std::optional<FloatFormat> take_float_type(Decoder& decoder) {
  return decoder.take<FloatFormat>({{"F16", f16}, {"BF16", bf16}, {"F32", f32}, {"F64", f64}});
}

Rounding take_integer_rounding(Decoder& decoder) {
  return decoder
      .take<Rounding>(
          {{"FLOOR", Rounding::down}, {"CEIL", Rounding::up}, {"TRUNC", Rounding::toward_zero}})
      .value_or(Rounding::nearest);
}

struct alignas(u64) ConvertMode {
  FloatFormat from = f32;
  FloatFormat to = f32;
  IntegerType integer;
  Rounding rounding = Rounding::nearest;
  Sign sign{};
  u8 part : 2 = 0;  // the byte or half of the source
  bool flush : 1 = false;
  bool nan_to_zero : 1 = false;
};

u64 read_words(const Op& op, Registers file, unsigned words, unsigned lane) {
  return words == 2 ? Lanes<u64>(op, file, 0)[lane] : source(op, file, 0)[lane];
}

void take_float_source(Decoder& decoder, ConvertMode& mode) {
  mode.flush = mode.from != f64 && decoder.take("FTZ");
  mode.part = decoder.take_part(mode.from.width());
  mode.sign = decoder.float_source(mode.from.words());
}

double read_float(const Op& op, Registers file, ConvertMode mode, unsigned lane) {
  const u64 bits = read_words(op, file, mode.from.words(), lane) >> (16 * mode.part);
  const Sign sign = mode.from.is_nan(bits) ? Sign{} : mode.sign;
  return widen(mode.from, mode.from.flush_if(mode.flush, sign.apply(bits, mode.from.sign_bit())));
}

// To and from f64, a NaN keeps its sign and as much of its payload as fits.
u64 write_float(ConvertMode mode, double number) {
  if (std::isnan(number) && (mode.from == f64 || mode.to == f64)) {
    const u64 payload = as_bits(number) >> (f64.fraction_bits - mode.to.fraction_bits);
    return (std::signbit(number) ? mode.to.sign_bit() : 0) | mode.to.infinity() |
           mode.to.quiet_bit() | (payload & low_bits(mode.to.fraction_bits));
  }
  return mode.to == f64 ? as_bits(number) : narrow(mode.to, mode.rounding, number);
}

double round_to_integer(double number, Rounding rounding) {
  switch (rounding) {
    case Rounding::down: return std::floor(number);
    case Rounding::up: return std::ceil(number);
    case Rounding::toward_zero: return std::trunc(number);
    case Rounding::nearest: break;
  }
  return std::nearbyint(number);
}

u64 clamp_to(IntegerType type, double whole) {
  if (whole <= static_cast<double>(type.lowest())) return static_cast<u64>(type.lowest());
  if (whole >= static_cast<double>(type.highest())) return type.highest();
  return whole < 0 ? static_cast<u64>(static_cast<s64>(whole)) : static_cast<u64>(whole);
}

u64 to_integer(ConvertMode mode, double number) {
  if (std::isnan(number)) return mode.nan_to_zero ? 0 : u64{1} << (mode.integer.width - 1);
  return clamp_to(mode.integer, round_to_integer(number, mode.rounding));
}

void float_to_float(const Op& op, Registers file) {
  const auto mode = mode_of<ConvertMode>(op);
  produce_slowly(op, file, mode.to == f64, [&](unsigned lane) {
    return write_float(mode, read_float(op, file, mode, lane));
  });
}

void round_float(const Op& op, Registers file) {
  const auto mode = mode_of<ConvertMode>(op);
  produce_slowly(op, file, mode.to == f64, [&](unsigned lane) {
    return write_float(mode, round_to_integer(read_float(op, file, mode, lane), mode.rounding));
  });
}

void float_to_integer(const Op& op, Registers file) {
  const auto mode = mode_of<ConvertMode>(op);
  produce_slowly(op, file, mode.integer.width == 64,
                 [&](unsigned lane) { return to_integer(mode, read_float(op, file, mode, lane)); });
}

void integer_to_float(const Op& op, Registers file) {
  const auto mode = mode_of<ConvertMode>(op);
  const IntegerType type = mode.integer;
  produce_slowly(op, file, mode.to == f64, [&](unsigned lane) {
    const s64 value =
        field(read_words(op, file, type.words(), lane), mode.part, type.width, type.is_signed);
    const bool negative = type.is_signed && value < 0;
    const auto bits = static_cast<u64>(value);
    return round_to(mode.to, mode.rounding, negative, negative ? 0 - bits : bits, 0);
  });
}

// The commonest conversions are the host's own, which vectorise.

template <class From, class To>
void cast(const Op& op, Registers file) {
  using Source = std::conditional_t<sizeof(From) == sizeof(u64), u64, u32>;
  const Lanes<Source> value(op, file, 0);
  produce<decltype(as_bits(To{}))>(op, file, [&](unsigned lane) {
    return as_bits(static_cast<To>(std::bit_cast<From>(value[lane])));
  });
}

template <class Integer>
Handler cast_handler(ConvertMode mode) {
  if (mode.to == f64) return vectorised<cast<Integer, double>>();
  return mode.rounding == Rounding::nearest ? vectorised<cast<Integer, float>>()
                                            : rounded<ConvertMode, cast<Integer, float>>;
}

template <class Integer>
void truncate_single(const Op& op, Registers file) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto lowest = static_cast<float>(Limits::min()),
                 too_high = static_cast<float>(Limits::max());
  const Lanes<u32> value(op, file, 0);
  produce(op, file, [&](unsigned lane) {
    const float number = as_number(value[lane]);
    const float held = as_number(value[lane] & ones_if(number < too_high));
    const auto whole = static_cast<Integer>(held > lowest ? held : lowest);
    return static_cast<u32>(whole) |
           (static_cast<u32>(Limits::max()) & ones_if(number >= too_high));
  });
}

u32 saturate_integer(IntegerType type, u32 word) {
  return static_cast<u32>(
      std::clamp<s64>(static_cast<s32>(word), type.lowest(), static_cast<s64>(type.highest())));
}

void integer_to_integer(const Op& op, Registers file) {
  const auto type = mode_of<IntegerType>(op);
  const Lanes<u32> value(op, file, 0);
  produce_slowly(op, file, false,
                 [&](unsigned lane) { return saturate_integer(type, value[lane]); });
}

template <bool FromFloats>
void pack_integers(const Op& op, Registers file) {
  const auto mode = mode_of<ConvertMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  const auto convert = [&](u32 word) {
    return FromFloats ? to_integer(mode, as_number(word)) : saturate_integer(mode.integer, word);
  };
  produce_slowly(op, file, false, [&](unsigned lane) {
    return pack(c[lane] >> (16 * mode.part), convert(a[lane]), convert(b[lane]),
                mode.integer.width);
  });
}

}  // namespace

Form decode_f2f(Decoder& decoder) {
  const auto to = take_float_type(decoder), from = take_float_type(decoder);
  if (!to || !from) decoder.refuse_modifiers();
  ConvertMode mode{.from = *from, .to = *to, .rounding = take_rounding(decoder)};
  decoder.result(mode.to.words());
  take_float_source(decoder, mode);
  // With an f16 result, .FTZ also flushes that, by a rule that was not measured.
  if (mode.flush && (mode.to == f16 || mode.to == f64)) throw Unsupported("modifier .FTZ");
  if (!mode.sign.any() && mode.rounding == Rounding::nearest) {
    if (mode.from == f32 && mode.to == f64)
      return decoder.finish(vectorised<cast<float, double>>());
    if (mode.from == f64 && mode.to == f32)
      return decoder.finish(vectorised<cast<double, float>>());
  }
  return decoder.finish(float_to_float, mode);
}

Form decode_frnd(Decoder& decoder) {
  const FloatFormat format = take_float_type(decoder).value_or(f32);
  ConvertMode mode{.from = format, .to = format, .rounding = take_integer_rounding(decoder)};
  decoder.result(format.words());
  take_float_source(decoder, mode);
  return decoder.finish(round_float, mode);
}

Form decode_f2i(Decoder& decoder) {
  ConvertMode mode{.from = take_float_type(decoder).value_or(f32),
                   .integer = take_integer_type(decoder).value_or(IntegerType{}),
                   .rounding = take_integer_rounding(decoder),
                   .nan_to_zero = decoder.take("NTZ")};
  decoder.result(mode.integer.words());
  take_float_source(decoder, mode);
  const bool truncates_single = mode.from == f32 && mode.integer.width == 32 &&
                                mode.rounding == Rounding::toward_zero && mode.nan_to_zero &&
                                !mode.sign.any();
  if (!truncates_single) return decoder.finish(float_to_integer, mode);
  return decoder.finish(mode.integer.is_signed ? vectorised<truncate_single<s32>>()
                                               : vectorised<truncate_single<u32>>());
}

Form decode_i2f(Decoder& decoder) {
  ConvertMode mode{.to = take_float_type(decoder).value_or(f32),
                   .integer = take_integer_type(decoder).value_or(IntegerType{}),
                   .rounding = take_rounding(decoder)};
  decoder.result(mode.to.words());
  mode.part = decoder.take_part(mode.integer.width);
  decoder.source_with_high_immediate(mode.integer.words());
  if (mode.to.width() < 32 || mode.integer.width != 32)
    return decoder.finish(integer_to_float, mode);
  return decoder.finish(mode.integer.is_signed ? cast_handler<s32>(mode) : cast_handler<u32>(mode),
                        mode);
}

Form decode_i2i(Decoder& decoder) {
  const auto type = take_integer_type(decoder);
  if (!type || type->width > 16) decoder.refuse_modifiers();
  decoder.require("S32");
  decoder.require("SAT");
  decoder.operands(1);
  return decoder.finish(integer_to_integer, *type);
}

Form decode_i2ip(Decoder& decoder) {
  ConvertMode mode{.integer = decoder.require<IntegerType>({{"U2", {2, false}},
                                                            {"S2", {2, true}},
                                                            {"U4", {4, false}},
                                                            {"S4", {4, true}},
                                                            {"U8", {8, false}},
                                                            {"S8", {8, true}},
                                                            {"U16", {16, false}},
                                                            {"S16", {16, true}}})};
  decoder.require("S32");
  decoder.require("SAT");
  decoder.operands(2);
  // The suffix only repeats how many bits of c there is room for.
  if (mode.integer.width < 8) decoder.require_suffix(mode.integer.width == 4 ? "24" : "28");
  if (mode.integer.width == 8) mode.part = decoder.take_part(16);
  decoder.source();
  return decoder.finish(pack_integers<false>, mode);
}

Form decode_f2ip(Decoder& decoder) {
  ConvertMode mode{.integer = decoder.require<IntegerType>({{"U8", {8, false}}, {"S8", {8, true}}}),
                   .rounding = take_integer_rounding(decoder),
                   .nan_to_zero = decoder.take("NTZ")};
  decoder.require("F32");
  decoder.operands(2);
  mode.part = decoder.take_part(16);
  decoder.source();
  return decoder.finish(pack_integers<true>, mode);
}

}  // namespace workbench::emu
