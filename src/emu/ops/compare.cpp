// Comparisons of integers, f32 and f64.

#include "emu/ops/float_format.hpp"
#include "emu/ops/logic.hpp"
#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

struct alignas(u64) CompareMode {
  Relation relation = 0;
  Combine combine = Combine::both;
  bool flush = false;
  Sign a{}, b{};
};

void take_setp_results(Decoder& decoder) {
  decoder.predicate_result();
  decoder.predicate_result();
}

// The six usual relations are one test, `Tested`, or its opposite.
template <class Integer, Relation Tested>
void compare_integers_once(const Op& op, Registers file) {
  const auto mode = mode_of<CompareMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  const LaneMask tested = make_mask([&](unsigned lane) {
    const auto x = static_cast<Integer>(a[lane]), y = static_cast<Integer>(b[lane]);
    return Tested == outcome::equal ? x == y : Tested == outcome::less ? x < y : x > y;
  });
  set_predicates(op, file, mode.combine, tested ^ ones_if(mode.relation != Tested));
}

// With .EX these are the high words, and where they are equal the low words' outcome stands.
template <class Integer, bool Extended>
void compare_integers(const Op& op, Registers file) {
  const auto mode = mode_of<CompareMode>(op);
  const Lanes<std::make_unsigned_t<Integer>> a(op, file, 0), b(op, file, 1);
  const LaneMask equal = make_mask([&](unsigned lane) { return a[lane] == b[lane]; });
  const LaneMask less = make_mask(
      [&](unsigned lane) { return static_cast<Integer>(a[lane]) < static_cast<Integer>(b[lane]); });
  const auto wants = [&](Relation one) { return ones_if((mode.relation & one) != 0); };
  const LaneMask if_equal = Extended ? predicate_source(op, file, 1) : wants(outcome::equal);
  set_predicates(op, file, mode.combine,
                 (less & wants(outcome::less)) | (equal & if_equal) |
                     (~(less | equal) & wants(outcome::greater)));
}

template <class Integer>
Handler integer_handler(Relation relation, bool extended) {
  using namespace outcome;
  const bool constant = relation == 0 || (relation & unordered) != 0;  // .F and .T
  if (constant) return compare_integers<Integer, false>;
  if (extended) return vectorised<compare_integers<Integer, true>>();
  switch (relation) {
    case equal:
    case less | greater: return vectorised<compare_integers_once<u32, equal>>();
    case less:
    case equal | greater: return vectorised<compare_integers_once<Integer, less>>();
    default: return vectorised<compare_integers_once<Integer, greater>>();
  }
}

template <class Word>
LaneMask compare_floats(const Op& op, Registers file, CompareMode mode) {
  const Lanes<Word> a(op, file, 0), b(op, file, 1);
  const auto read = [&](Word bits, Sign sign) {
    return as_number(format_of<Word>.flush_if(mode.flush, sign.apply(bits)));
  };
  return make_mask([&](unsigned lane) {
    return holds(mode.relation, read(a[lane], mode.a), read(b[lane], mode.b));
  });
}

template <class Word>
void set_from_floats(const Op& op, Registers file) {
  const auto mode = mode_of<CompareMode>(op);
  set_predicates(op, file, mode.combine, compare_floats<Word>(op, file, mode));
}

void set_one_or_zero(const Op& op, Registers file) {
  const auto mode = mode_of<CompareMode>(op);
  const LaneMask ones =
      combine(mode.combine, compare_floats<u32>(op, file, mode), predicate_source(op, file, 0));
  produce(op, file, [&](unsigned lane) { return as_bits(1.0F) & ones_if(has_lane(ones, lane)); });
}

CompareMode take_float_comparison(Decoder& decoder, Relation relation, unsigned words) {
  const CompareMode mode{relation, take_combine(decoder), words == 1 && decoder.take("FTZ"),
                         decoder.float_source(words), decoder.float_source(words)};
  decoder.predicate_source();
  return mode;
}

// DSETP.MIN and .MAX: the first result says to take a, and the second that both are NaN.
template <bool Minimum>
void choose_double(const Op& op, Registers file) {
  const auto mode = mode_of<CompareMode>(op);
  const Lanes<u64> a(op, file, 0), b(op, file, 1);
  const auto rank = [](u64 bits) {
    return static_cast<s64>(f64.magnitude(bits) ^ ones_if<u64>(bits >> 63 != 0));
  };
  const LaneMask a_nan = make_mask([&](unsigned lane) { return f64.is_nan(a[lane]); });
  const LaneMask b_nan = make_mask([&](unsigned lane) { return f64.is_nan(b[lane]); });
  const LaneMask greater = make_mask(
      [&](unsigned lane) { return rank(mode.a.apply(a[lane])) > rank(mode.b.apply(b[lane])); });
  const LaneMask takes_a = ((Minimum ? ~greater : greater) | b_nan) & ~a_nan;
  const LaneMask other = predicate_source(op, file, 0);
  predicate_result(op, file, 1) = a_nan & b_nan;
  predicate_result(op, file, 0) = takes_a & other;
}

struct alignas(u64) ExtremeMode {
  ExtremeRule rule;
  Sign a, b, c;
};

void float_extreme_of_three(const Op& op, Registers file) {
  const auto mode = mode_of<ExtremeMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  const LaneMask minimums = predicate_source(op, file, 0);
  produce(op, file, [&](unsigned lane) {
    const auto pick = [&](u32 x, u32 y) {
      return mode.rule.pick(f32, has_lane(minimums, lane), x, y, 0);
    };
    return pick(pick(mode.a.apply(a[lane]), mode.b.apply(b[lane])), mode.c.apply(c[lane]));
  });
}

void float_extreme(const Op& op, Registers file) {
  const auto mode = mode_of<ExtremeMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  const LaneMask minimums = predicate_source(op, file, 0);
  produce(op, file, [&](unsigned lane) {
    return mode.rule.pick(f32, has_lane(minimums, lane), mode.a.apply(a[lane]),
                          mode.b.apply(b[lane]), a[lane] ^ b[lane]);
  });
}

// Whether a / b needs the slow path. Only the exponents count.
void check_division(const Op& op, Registers file) {
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  const auto exponent = [](u32 bits) { return static_cast<int>(f32.magnitude(bits) >> 23) - 127; };
  const auto outside = [](int value, int low, int high) { return (value < low) | (value > high); };
  predicate_result(op, file, 0) = make_mask([&](unsigned lane) {
    const int top = exponent(a[lane]), bottom = exponent(b[lane]);
    return outside(top, -102, 127) | outside(bottom, -125, 124) | outside(top - bottom, -124, 126);
  });
}

}  // namespace

Relation take_relation(Decoder& decoder) {
  using namespace outcome;
  return decoder.require<Relation>({{"F", 0},
                                    {"LT", less},
                                    {"EQ", equal},
                                    {"LE", less | equal},
                                    {"GT", greater},
                                    {"NE", less | greater},
                                    {"GE", equal | greater},
                                    {"NUM", less | equal | greater},
                                    {"NAN", unordered},
                                    {"LTU", unordered | less},
                                    {"EQU", unordered | equal},
                                    {"LEU", unordered | less | equal},
                                    {"GTU", unordered | greater},
                                    {"NEU", unordered | less | greater},
                                    {"GEU", unordered | equal | greater},
                                    {"T", unordered | less | equal | greater}});
}

Form decode_isetp(Decoder& decoder) {
  const CompareMode mode{take_relation(decoder), take_combine(decoder)};
  const auto wide = decoder.take<Handler>({{"S64", vectorised<compare_integers<s64, false>>()},
                                           {"U64", vectorised<compare_integers<u64, false>>()}});
  const bool extended = !wide && decoder.take("EX");
  take_setp_results(decoder);
  decoder.source(wide ? 2 : 1);
  decoder.source(wide ? 2 : 1);
  decoder.predicate_source();
  if (extended) decoder.predicate_source();
  if (wide) return decoder.finish(*wide, mode);
  return decoder.finish(decoder.take("U32") ? integer_handler<u32>(mode.relation, extended)
                                            : integer_handler<s32>(mode.relation, extended),
                        mode);
}

Form decode_fsetp(Decoder& decoder) {
  take_setp_results(decoder);
  return decoder.finish(vectorised<set_from_floats<u32>>(),
                        take_float_comparison(decoder, take_relation(decoder), 1));
}

Form decode_fset(Decoder& decoder) {
  decoder.require("BF");
  decoder.result();
  return decoder.finish(vectorised<set_one_or_zero>(),
                        take_float_comparison(decoder, take_relation(decoder), 1));
}

Form decode_dsetp(Decoder& decoder) {
  take_setp_results(decoder);
  const auto chooser =
      decoder.take<Handler>({{"MIN", choose_double<true>}, {"MAX", choose_double<false>}});
  const CompareMode mode = take_float_comparison(decoder, chooser ? 0 : take_relation(decoder), 2);
  if (chooser && mode.combine != Combine::both) decoder.refuse_modifiers();
  return decoder.finish(chooser.value_or(vectorised<set_from_floats<u64>>()), mode);
}

Form decode_fmnmx(Decoder& decoder) {
  decoder.result();
  const ExtremeMode mode{take_extreme_rule(decoder, f32), decoder.float_source(),
                         decoder.float_source()};
  decoder.predicate_source();
  return decoder.finish(vectorised<float_extreme>(), mode);
}

Form decode_fmnmx3(Decoder& decoder) {
  decoder.result();
  const ExtremeMode mode{{decoder.take("FTZ"), decoder.take("NAN"), false},
                         decoder.float_source(),
                         decoder.float_source(),
                         decoder.float_source()};
  decoder.predicate_source();
  return decoder.finish(vectorised<float_extreme_of_three>(), mode);
}

Form decode_fchk(Decoder& decoder) {
  decoder.predicate_result();
  decoder.float_source();
  decoder.float_source();
  return decoder.finish(vectorised<check_division>());
}

}  // namespace workbench::emu
