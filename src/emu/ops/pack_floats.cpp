// F2FP: conversions of floats to narrower ones that share a register, and back.

#include <algorithm>

#include "emu/ops/float_math.hpp"
#include "emu/ops/opcodes.hpp"

namespace workbench::emu {
namespace {

struct alignas(u64) PackMode {
  FloatFormat from = f32;
  FloatFormat to = f16;
  Rounding rounding = Rounding::nearest;
  bool finite : 1 = false;
  bool relu : 1 = false;
  u8 source_half : 1 = 0;
  u8 rest_half : 1 = 0;

  [[nodiscard]] u64 convert(u32 bits) const {
    const u64 rounded = narrow(to, rounding, widen(from, bits));
    if (relu && (rounded & to.sign_bit()) != 0) return 0;
    const bool infinite = to.magnitude(rounded) > to.largest() && rounded != to.nan();
    return finite && infinite ? rounded - 1 : rounded;
  }
  // The 6-bit formats take a byte each.
  [[nodiscard]] unsigned width() const { return std::max(to.width(), 8U); }
};

void pack_two_floats(const Op& op, Registers file) {
  const auto mode = mode_of<PackMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  produce_slowly(op, file, false, [&](unsigned lane) {
    return pack(c[lane] >> (16 * mode.rest_half), mode.convert(a[lane]), mode.convert(b[lane]),
                mode.width());
  });
}

template <bool Bfloat>
void pack_two_nearest_halves(const Op& op, Registers file) {
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  produce(op, file, [&](unsigned lane) {
    return to_half<Bfloat>(as_number(a[lane])) << 16 | to_half<Bfloat>(as_number(b[lane]));
  });
}

void pack_one_float(const Op& op, Registers file) {
  const auto mode = mode_of<PackMode>(op);
  const Lanes<u32> b(op, file, 0), c(op, file, 1);
  produce_slowly(op, file, false, [&](unsigned lane) {
    const u64 bits = mode.convert(b[lane]);
    return mode.to == tf32 ? bits << 13 : pack(0, c[lane] >> (16 * mode.rest_half), bits, 16);
  });
}

// Converts both numbers of a packed pair.
void repack_pair(const Op& op, Registers file) {
  const auto mode = mode_of<PackMode>(op);
  const Lanes<u32> b(op, file, 0), c(op, file, 1);
  const unsigned step = std::max(mode.from.width(), 8U);
  produce_slowly(op, file, false, [&](unsigned lane) {
    const u32 pair = b[lane] >> (16 * mode.source_half);
    return pack(c[lane] >> (16 * mode.rest_half), mode.convert(pair >> step), mode.convert(pair),
                mode.width());
  });
}

std::optional<FloatFormat> take_packed_type(Decoder& decoder) {
  return decoder.take<FloatFormat>({{"F32", f32},
                                    {"TF32", tf32},
                                    {"F16", f16},
                                    {"BF16", bf16},
                                    {"E5M2", e5m2},
                                    {"E4M3", e4m3},
                                    {"E3M2", e3m2},
                                    {"E2M3", e2m3}});
}

// How F2FP lays out its operands, and the widths of the types that go with that.
struct Packing {
  Handler handler;
  unsigned sources;
  bool merges;
  unsigned from_width;
  unsigned to_width;
};

}  // namespace

Form decode_f2fp(Decoder& decoder) {
  const auto packing =
      decoder.require<Packing>({{"PACK_AB", {pack_two_floats, 2, false, 32, 16}},
                                {"PACK_AB_MERGE_C", {pack_two_floats, 2, true, 32, 8}},
                                {"PACK_B", {pack_one_float, 1, false, 32, tf32.width()}},
                                {"MERGE_C", {pack_one_float, 1, true, 32, 16}},
                                {"UNPACK_B", {repack_pair, 1, false, 8, 16}},
                                {"UNPACK_B_MERGE_C", {repack_pair, 1, true, 16, 8}}});
  PackMode mode;
  // Before sm_89, these two go without saying.
  mode.to = take_packed_type(decoder).value_or(f16);
  mode.from = take_packed_type(decoder).value_or(f32);
  mode.rounding =
      mode.width() > 8 && decoder.take("RZ") ? Rounding::toward_zero : Rounding::nearest;
  mode.finite = decoder.take("SATFINITE");
  mode.relu = decoder.take("RELU");
  if (std::max(mode.from.width(), 8U) != packing.from_width || mode.width() != packing.to_width ||
      (mode.width() == 8 && !mode.finite))
    decoder.refuse_modifiers();

  decoder.result();
  if (packing.from_width == 8) mode.source_half = decoder.take_part(16);
  for (unsigned i = 0; i < packing.sources; ++i) decoder.source();
  if (packing.merges) {
    mode.rest_half = decoder.take_part(16);
    decoder.source();
  }
  decoder.form().sources.resize(packing.sources + 1);
  const bool plain =
      packing.sources == 2 && !mode.finite && !mode.relu && mode.rounding == Rounding::nearest;
  if (!plain) return decoder.finish(packing.handler, mode);
  return decoder.finish(mode.to == bf16 ? vectorised<pack_two_nearest_halves<true>>()
                                        : vectorised<pack_two_nearest_halves<false>>());
}

}  // namespace workbench::emu
