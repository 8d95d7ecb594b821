#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"
#include "interp/range.hpp"

namespace workbench::interp {
namespace {

// Sets of the ways in which two numbers can stand to each other.
enum Relations : unsigned { less = 1, equal = 2, greater = 4, unordered = 8, any = 15 };

unsigned take_relations(Form& form) {
  // Each is at the place of its set, less one.
  const int ordinary = form.choose(
      {"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  const int is_unsigned = form.choose({"lo", "", "ls", "hi", "", "hs"});
  form.require(ordinary >= 0 || is_unsigned >= 0);
  return std::max(ordinary, is_unsigned) + 1;
}

template <typename Number>
unsigned relation(Number a, Number b) {
  return a < b ? less : a == b ? equal : a > b ? greater : unordered;
}

unsigned possible_relations(const Range& a, const Range& b) {
  if (a.is_nan() || b.is_nan()) return unordered;
  if (a.is_anything || b.is_anything) return any;
  return (a.low < b.high ? less : 0U) | (a.high > b.low ? greater : 0U) |
         (a.low <= b.high && b.low <= a.high ? equal : 0U);
}

struct Comparison {
  Type type;
  unsigned wanted;
  bool flushes;

  Value of(const Value& a, const Value& b, unsigned lane) const {
    unsigned usual = 0, possible = any;
    if (const Type format = lane_of(type); is_float(type)) {
      Range first = range_of(a, format, lane), second = range_of(b, format, lane);
      if (flushes) first = flush(first, format), second = flush(second, format);
      usual = relation(first.usual, second.usual);
      possible = possible_relations(first, second);
    } else {
      usual =
          relation(number_in(type, extend(a, type).bits), number_in(type, extend(b, type).bits));
      // A generic address is never null, though one within a state space may be.
      const bool tests_for_null =
          a.why == Why::address && a.bits >> 32 != 0 && b.is_fixed() && b.bits == 0;
      if (tests_for_null || lie_in_one_variable(a, b)) possible = usual;
    }
    Value result{(usual & wanted) != 0};
    if ((possible & wanted) != 0 && (possible & ~wanted) != 0) {
      result.loosen(1, a);
      result.loosen(1, b);
    }
    if (size_of(type) == 2 && (a.has_overflowed || b.has_overflowed))
      result.loosen(1, Why::widening);
    return result;
  }
};

// `operation` counts through and, or and xor, from -1 for none.
Value combine(int operation, Value first, const Value& second) {
  if (operation < 0) return first;
  for (const Value& one : {first, second})
    if (operation < 2 && one.is_fixed() && one.bits == static_cast<u64>(operation)) return one;
  first.bits = operation == 0   ? first.bits & second.bits
               : operation == 1 ? first.bits | second.bits
                                : first.bits ^ second.bits;
  first.loosen(1, second);
  return first;
}

Run compare(Form& form, bool gives_predicates) {
  const unsigned wanted = take_relations(form);
  const int operation = form.choose({"and", "or", "xor"});
  const Type result_type = gives_predicates ? Type::pred : form.take_type();
  const Comparison comparison{form.take_type(), wanted, form.take("ftz")};
  const auto [first, second] = form.target_pair();
  const Source a = form.source(comparison.type), b = form.source(comparison.type);
  const Source c = operation >= 0 ? form.source(Type::pred) : Source{};
  const unsigned lanes = lane_of(comparison.type) == comparison.type ? 1 : 2;
  const unsigned width = width_of(result_type) / lanes;
  const u64 truth = is_float(result_type) ? encode(lane_of(result_type), 1) : ones(width);
  return [=, first = first, second = second](Thread& thread) {
    const Value x = thread.read(a), y = thread.read(b), other = thread.read(c);
    std::array<Value, 2> answers = {comparison.of(x, y, 0), comparison.of(x, y, lanes - 1)};
    if (lanes == 1) answers[1].bits ^= 1;
    for (Value& answer : answers) answer = combine(operation, answer, other);
    if (gives_predicates) {
      thread.write(first, answers[0]);
      return thread.write(second, answers[1]);
    }
    Value result;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      result.bits |= answers[lane].bits * truth << lane * width;
      result.loosen(truth << lane * width, answers[lane]);
    }
    thread.write(first, result);
  };
}

Run select(Form& form, bool by_sign) {
  const bool flushes = form.take("ftz");
  const Type type = form.take_type(), chooser = by_sign ? form.take_type() : Type::pred;
  const Comparison is_positive{chooser, equal | greater, flushes};
  const Target target = form.target();
  const Source a = form.source(type), b = form.source(type), c = form.source(chooser);
  return [=](Thread& thread) {
    const Value choice = by_sign ? is_positive.of(thread.read(c), {}, 0) : thread.read(c);
    Value result = thread.read(choice.bits != 0 ? a : b);
    // A compiler may turn it into a minimum or a maximum, which passes on no NaN's bits.
    if (is_float(type) && result.is_fixed()) result = value_of(range_of(result, type), type);
    if (!choice.is_fixed()) {
      const Value other = thread.read(choice.bits != 0 ? b : a);
      result.loosen((result.bits ^ other.bits) | result.loose,
                    is_of_address(choice.why) ? Why::machine : choice.why, choice.origin);
      result.loosen(other.loose, other);
    }
    thread.write(target, result);
  };
}

Run test_class(Form& form) {
  enum Classes : unsigned { normal = 1, subnormal = 2, infinite = 4, nan = 8 };
  constexpr unsigned sets[] = {
      normal | subnormal, infinite, normal | subnormal | infinite, nan, normal, subnormal};
  const int test =
      form.choose({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = form.take_type({Type::f32, Type::f64});
  const Target target = form.target();
  const Source a = form.source(type);
  form.require(test >= 0);
  return [=, wanted = sets[test]](Thread& thread) {
    // A zero counts as normal.
    const auto holds = [&](double real) {
      const bool is_tiny = real != 0 && std::abs(real) < least_normal(type);
      return (wanted & (std::isnan(real)   ? nan
                        : std::isinf(real) ? infinite
                        : is_tiny          ? subnormal
                                           : normal)) != 0;
    };
    const Value in = thread.read(a);
    const Range range = range_of(in, type);
    Value result{holds(range.usual)};
    bool may_differ = range.is_anything || holds(range.low) != holds(range.high);
    for (const double inner : {-1.0, -least_normal(type) / 2, 0.0, least_normal(type) / 2, 1.0})
      may_differ |= range.holds(inner) && holds(inner) != holds(range.low);
    if (may_differ) result.loosen(1, in);
    thread.write(target, result);
  };
}

}  // namespace

Run decode_comparison(Form& form) {
  const std::string_view name = form.name;
  if (name == "setp" || name == "set") return compare(form, name == "setp");
  if (name == "selp" || name == "slct") return select(form, name == "slct");
  if (name == "testp") return test_class(form);
  return {};
}

}  // namespace workbench::interp
