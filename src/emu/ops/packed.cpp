// Minimums, differences and dot products of integers, of which several may share a register.

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

// Applies `function` to each `Element` of three words.
template <class Element, class Function>
u32 for_each_element(u32 a, u32 b, u32 c, Function function) {
  constexpr unsigned width = 8 * sizeof(Element);
  u32 word = 0;
#pragma GCC unroll 4
  for (unsigned at = 0; at < 32; at += width) {
    const auto value = function(static_cast<Element>(a >> at), static_cast<Element>(b >> at),
                                static_cast<Element>(c >> at));
    word |= u32{static_cast<std::make_unsigned_t<Element>>(value)} << at;
  }
  return word;
}

struct alignas(u64) PackedMode {
  bool negates_a = false;
  bool negates_b = false;
  bool relu = false;  // the result is at least 0
};

template <class Element>
Element wrapping_sum(PackedMode mode, Element a, Element b) {
  const auto term = [](Element value, bool negated) {
    return (static_cast<u32>(value) ^ ones_if(negated)) + negated;
  };
  return static_cast<Element>(term(a, mode.negates_a) + term(b, mode.negates_b));
}

template <class Element>
void add(const Op& op, Registers file) {
  const auto mode = mode_of<PackedMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  produce(op, file, [&](unsigned lane) {
    return for_each_element<Element>(a[lane], b[lane], 0, [&](Element x, Element y, Element) {
      return wrapping_sum(mode, x, y);
    });
  });
}

void add_saturating(const Op& op, Registers file) {
  const auto mode = mode_of<PackedMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  const auto term = [](u32 value, bool negated) {
    return s64{static_cast<s32>(value)} * (negated ? -1 : 1);
  };
  produce_slowly(op, file, false, [&](unsigned lane) {
    return std::clamp<s64>(term(a[lane], mode.negates_a) + term(b[lane], mode.negates_b),
                           std::numeric_limits<s32>::min(), std::numeric_limits<s32>::max());
  });
}

// What the minimum or maximum is taken of: a and b; all of a, b and c; or a + b and c.
enum class Among { two, three, sum };

// A true predicate asks for the minimum.
template <class Element, Among Operands>
void extreme(const Op& op, Registers file) {
  const auto mode = mode_of<PackedMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, Operands == Among::two ? 1 : 2);
  const LaneMask minimums = predicate_source(op, file, 0);
  const Element lowest = mode.relu ? 0 : std::numeric_limits<Element>::min();
  produce(op, file, [&](unsigned lane) {
    const auto pick = [&](Element x, Element y) {
      return (x < y) == has_lane(minimums, lane) ? x : y;
    };
    return for_each_element<Element>(a[lane], b[lane], c[lane],
                                     [&](Element x, Element y, Element z) {
                                       if (Operands == Among::three) x = pick(x, y);
                                       if (Operands == Among::sum) x = wrapping_sum(mode, x, y);
                                       return std::max(pick(x, z), lowest);
                                     });
  });
}

// A predicate for each half says whether a's was taken, as it is where they are equal.
template <class Element>
void extreme_with_sides(const Op& op, Registers file) {
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  const LaneMask minimums = predicate_source(op, file, 0);
  const auto takes_a = [&](unsigned shift) {
    return make_mask([&](unsigned lane) {
      const auto x = static_cast<Element>(a[lane] >> shift),
                 y = static_cast<Element>(b[lane] >> shift);
      return has_lane(minimums, lane) ? x <= y : x >= y;
    });
  };
  const LaneMask low = takes_a(0), high = takes_a(16);
  extreme<Element, Among::two>(op, file);
  predicate_result(op, file, 0) = low;
  predicate_result(op, file, 1) = high;
}

template <Among Operands>
Form decode_extreme(Decoder& decoder) {
  const Handler usual = vectorised<extreme<s32, Operands>>();
  const Handler of_signed =
      decoder.take<Handler>({{"S32", usual}, {"S16x2", extreme<s16, Operands>}}).value_or(usual);
  const auto of_unsigned = decoder.take<Handler>({{"U32", vectorised<extreme<u32, Operands>>()},
                                                  {"U16x2", extreme<u16, Operands>},
                                                  {"U8x4", extreme<u8, Operands>}});
  PackedMode mode{.relu = !of_unsigned && decoder.take("RELU")};
  decoder.result();
  Handler handler = of_unsigned.value_or(of_signed);
  int sides = 0;
  for (int half = 0; half < 2 && Operands == Among::two; ++half)
    sides += decoder.optional_predicate_result() ? 1 : 0;
  if (sides > 0) {
    const bool is_signed = handler == extreme<s16, Operands>;
    if (mode.relu || !(is_signed || handler == extreme<u16, Operands>)) decoder.refuse_modifiers();
    handler = is_signed ? extreme_with_sides<s16> : extreme_with_sides<u16>;
  }
  decoder.source();
  if (Operands == Among::sum) {
    mode.negates_b = decoder.negatable_source(false);
  } else {
    decoder.source();
  }
  if (Operands != Among::two) decoder.source();
  decoder.predicate_source();
  return decoder.finish(handler, mode);
}

template <class Integer>
void extreme_wide(const Op& op, Registers file) {
  const Lanes<u64> a(op, file, 0), b(op, file, 1);
  const LaneMask minimums = predicate_source(op, file, 0);
  produce_slowly(op, file, true, [&](unsigned lane) {
    const bool less = static_cast<Integer>(a[lane]) < static_cast<Integer>(b[lane]);
    return less == has_lane(minimums, lane) ? a[lane] : b[lane];
  });
}

void absolute(const Op& op, Registers file) {
  const Lanes<u32> value(op, file, 0);
  produce(op, file, [&](unsigned lane) {
    const u32 sign = ones_if(static_cast<s32>(value[lane]) < 0);
    return (value[lane] ^ sign) - sign;
  });
}

struct alignas(u64) DifferenceMode {
  u8 width = 32;
  bool is_signed = false;
  bool accumulates = true;  // else the differences stay packed
};

void absolute_difference(const Op& op, Registers file) {
  const auto mode = mode_of<DifferenceMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  produce_slowly(op, file, false, [&](unsigned lane) {
    s64 total = c[lane];
    for (unsigned i = 0; i < 32U / mode.width; ++i) {
      const s64 difference = std::abs(field(a[lane], i, mode.width, mode.is_signed) -
                                      field(b[lane], i, mode.width, mode.is_signed));
      total += difference << (mode.accumulates ? 0 : i * mode.width);
    }
    return total;
  });
}

struct alignas(u64) DotMode {
  bool a_signed = false;
  bool b_signed = false;
  u8 first_byte = 0;
};

// The `Count` elements of a, with as many bytes of b.
template <unsigned Count>
void dot_product(const Op& op, Registers file) {
  constexpr unsigned width = 32 / Count;
  const auto mode = mode_of<DotMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  const auto element = [](u32 word, unsigned bits, bool is_signed) {
    const u32 sign = u32{is_signed} << (bits - 1);
    return ((word & ((1U << bits) - 1)) ^ sign) - sign;
  };
  produce(op, file, [&](unsigned lane) {
    u32 total = c[lane];
#pragma GCC unroll 4
    for (unsigned i = 0; i < Count; ++i)
      total += element(a[lane] >> (width * i), width, mode.a_signed) *
               element(b[lane] >> (8 * (mode.first_byte + i)), 8, mode.b_signed);
    return total;
  });
}

}  // namespace

Form decode_viadd(Decoder& decoder) {
  Handler handler = decoder.take<Handler>({{"16x2", add<u16>}, {"U8x4", add<u8>}})
                        .value_or(vectorised<add<u32>>());
  if (decoder.take("ISAT")) {
    decoder.require("S32");
    handler = add_saturating;
  }
  decoder.result();
  const PackedMode mode{decoder.negatable_source(false), decoder.negatable_source(false)};
  return decoder.finish(handler, mode);
}

Form decode_vimnmx(Decoder& decoder) { return decode_extreme<Among::two>(decoder); }
Form decode_vimnmx3(Decoder& decoder) { return decode_extreme<Among::three>(decoder); }
Form decode_viaddmnmx(Decoder& decoder) { return decode_extreme<Among::sum>(decoder); }

Form decode_imnmx(Decoder& decoder) {
  const auto wide = decoder.take<Handler>({{"S64", extreme_wide<s64>}, {"U64", extreme_wide<u64>}});
  if (!wide && !decoder.next_is_predicate()) return decode_vimnmx(decoder);
  // ptxas uses none of the three further predicates that sm_120 adds.
  decoder.fixed_operand("PT");
  decoder.fixed_operand("PT");
  decoder.operands(2, wide ? 2 : 1);
  decoder.predicate_source();
  decoder.fixed_operand("!PT");
  if (wide) return decoder.finish(*wide);
  return decoder.finish(decoder.take("U32") ? vectorised<extreme<u32, Among::two>>()
                                            : vectorised<extreme<s32, Among::two>>());
}

Form decode_iabs(Decoder& decoder) {
  decoder.operands(1);
  return decoder.finish(vectorised<absolute>());
}

Form decode_vabsdiff(Decoder& decoder) {
  decoder.operands(3);
  return decoder.finish(absolute_difference, DifferenceMode{.is_signed = !decoder.take("U32")});
}

Form decode_vabsdiff4(Decoder& decoder) {
  decoder.require("U8");
  const DifferenceMode mode{.width = 8, .accumulates = decoder.take("ACC")};
  decoder.operands(3);
  // Without .ACC the hardware does not read c.
  if (!mode.accumulates) decoder.form().sources.back() = {};
  return decoder.finish(absolute_difference, mode);
}

Form decode_idp(Decoder& decoder) {
  const bool four = decoder.require<bool>({{"4A", true}, {"2A", false}});
  DotMode mode;
  if (!four) mode.first_byte = decoder.require<u8>({{"LO", 0}, {"HI", 2}});
  mode.a_signed = four ? decoder.require<bool>({{"S8", true}, {"U8", false}})
                       : decoder.require<bool>({{"S16", true}, {"U16", false}});
  mode.b_signed = decoder.require<bool>({{"S8", true}, {"U8", false}});
  decoder.operands(3);
  return decoder.finish(four ? vectorised<dot_product<4>>() : vectorised<dot_product<2>>(), mode);
}

}  // namespace workbench::emu
