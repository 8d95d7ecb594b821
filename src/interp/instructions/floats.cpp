#include <algorithm>
#include <numbers>

#include "interp/instructions/decode.hpp"
#include "interp/range.hpp"

namespace workbench::interp {
namespace {

using Function = std::function<Range(const Range&, const Range&, const Range&)>;

Type format_of(const Form& form) { return lane_of(form.instruction.types[0]); }

// Applies it to each float of the operands, with what the suffixes ask for before and after.
Run for_each_lane(Form& form, std::size_t count, Function function) {
  const bool flushes = form.take("ftz"), saturates = form.take("sat"),
             rectifies = form.take("relu");
  const Type type = form.take_type(
      {Type::f16, Type::f16x2, Type::bf16, Type::bf16x2, Type::f32, Type::f32x2, Type::f64});
  const Type format = lane_of(type);
  const Target target = form.target();
  std::vector<Source> sources;
  while (sources.size() < count) sources.push_back(form.source(type));
  return [=, function = std::move(function)](Thread& thread) {
    std::array<Value, 3> in;
    for (std::size_t at = 0; at < count; ++at) in[at] = thread.read(sources[at]);
    Value result;
    for (unsigned lane = 0; lane < size_of(type) / size_of(format); ++lane) {
      std::array<Range, 3> operands;
      for (std::size_t at = 0; at < count; ++at) {
        operands[at] = range_of(in[at], format, lane);
        if (flushes) operands[at] = flush(operands[at], format);
      }
      Range range = function(operands[0], operands[1], operands[2]);
      if (flushes) range = flush(range, format, true);
      if (saturates) range = saturate(range);
      if (rectifies) range = clamp(range, 0, HUGE_VAL);
      insert(result, value_of(range, format, in), lane * width_of(format), width_of(format));
    }
    thread.write(target, result);
  };
}

bool is_unbounded(const Range& range) { return std::isinf(range.low) || std::isinf(range.high); }
bool spans_zero(const Range& range) {
  return !range.is_exact() && range.low <= 0 && range.high >= 0;
}

Range rounded(Operation operation, Type format, Rounding rounding, const Range& a, const Range& b,
              const Range& c = {}) {
  const Range result = at_corners(
      [=](double x, double y, double z) { return compute(operation, format, rounding, x, y, z); },
      a, b, c);
  // A NaN or a pole may lie between the corners.
  const bool has_gap =
      operation == Operation::divide
          ? spans_zero(b) || (spans_zero(a) && b.usual == 0)
          : (spans_zero(a) && is_unbounded(b)) || (spans_zero(b) && is_unbounded(a));
  return has_gap ? Range::anything(result.usual) : result;
}

Run arithmetic(Form& form, Operation operation, std::size_t count) {
  const Type format = format_of(form);
  const auto given = form.take_rounding();
  const Rounding rounding = given.value_or(Rounding::nearest);
  const bool subtracts = form.name == "sub", inverts = form.name == "rcp";
  // Such a product may be fused with a sum, which then sees it unrounded.
  const bool may_fuse = !given && operation == Operation::multiply;
  const bool may_flush_unrounded = may_fuse && form.instruction.has(".ftz");
  return for_each_lane(form, count, [=](const Range& a, const Range& b, const Range& c) {
    if (inverts) return rounded(operation, format, rounding, Range::exactly(1), a);
    Range result =
        rounded(operation, format, rounding, a, subtracts ? map_range(b, std::negate()) : b, c);
    if (!may_fuse) return result;
    const Range below = rounded(operation, format, Rounding::down, a, b);
    const Range above = rounded(operation, format, Rounding::up, a, b);
    result.include(below.low);
    result.include(above.high);
    // A fused product keeps what lies beyond the format.
    const auto is_tiny = [&](double real) {
      return real != 0 && std::abs(real) < least_normal(format);
    };
    result.is_anything |= (is_unbounded(result) && !result.is_exact()) ||
                          (may_flush_unrounded && (is_tiny(result.low) || is_tiny(result.high)));
    return result;
  });
}

// The bounds are twice those that the ISA gives.
struct Error {
  double relative = 0, absolute = 0;
};

Error error_of(std::string_view name, Type format) {
  if (format == Type::f16) return {0x1p-8, name == "tanh" ? 0x1p-9 : 0};
  if (format == Type::bf16) return {0x1p-6, name == "tanh" ? 0x1p-7 : 0};
  if (format == Type::f64) return {0x1p-18};
  if (name == "tanh") return {0x1p-10};
  return {0x1p-21, name == "lg2" ? 0x1p-21 : 0};
}

Run approximation(Form& form, double (*function)(double)) {
  const Type format = format_of(form);
  const Error error = error_of(form.name, format);
  const bool has_pole = form.name == "rcp" || form.name == "rsqrt";
  return for_each_lane(form, 1, [=](const Range& a, const Range&, const Range&) {
    Range exact = map_range(a, function);
    exact.is_anything |= has_pole && spans_zero(a);
    // A double can be too small or too large for the result itself.
    if (exact.usual == 0 && std::isfinite(a.usual) && a.usual != 0) exact.include(0x1p-1074);
    return with_error(exact, format, error.relative, error.absolute);
  });
}

Run wave(Form& form, double (*function)(double)) {
  return for_each_lane(form, 1, [=](const Range& a, const Range&, const Range&) {
    const double reach = std::max(std::abs(a.low), std::abs(a.high));
    Range exact = Range::exactly(function(a.usual));
    exact.is_anything = a.is_anything || reach > 100 * std::numbers::pi;
    return with_error(exact, Type::f32, 0,
                      (reach > 2 * std::numbers::pi ? 0x1p-13 : 0x1p-19) + (a.high - a.low));
  });
}

Run approximate_quotient(Form& form, bool is_full) {
  return for_each_lane(form, 2, [=](const Range& a, const Range& b, const Range&) {
    Range exact = rounded(Operation::divide, Type::f64, Rounding::nearest, a, b);
    for (const double end : {b.low, b.high})
      exact.is_anything |= !is_full && (std::abs(end) > 0x1p126 || std::abs(end) < 0x1p-126);
    return with_error(exact, Type::f32, 0x1p-21);
  });
}

Range magnitude(const Range& range) {
  Range result = map_range(range, [](double real) { return std::abs(real); });
  if (spans_zero(range)) result.include(0);
  return result;
}

// Of a NaN, nothing is known.
Range with_sign(const Range& size, const Range& sign, const Range& other_sign = {}) {
  Range result = at_corners(
      [](double real, double first, double second) {
        return std::signbit(first) != std::signbit(second) ? -real : real;
      },
      magnitude(size), sign, other_sign);
  result.is_anything |= !size.is_nan() && (sign.is_nan() || other_sign.is_nan());
  return result;
}

Run extreme(Form& form, bool wants_greater) {
  const bool keeps_nan = form.take("NaN"), mixes_signs = form.take("xorsign") && form.take("abs");
  const auto choose = [=](double a, double b, double) {
    if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == keeps_nan ? a : b;
    return precedes(a, b) == wants_greater ? b : a;
  };
  return for_each_lane(form, 2, [=](const Range& a, const Range& b, const Range&) {
    return mixes_signs ? with_sign(at_corners(choose, magnitude(a), magnitude(b)), a, b)
                       : at_corners(choose, a, b);
  });
}

Run decode_approximation(Form& form) {
  const std::string_view name = form.name;
  if (name == "div") return approximate_quotient(form, false);
  if (name == "sin") return wave(form, [](double x) { return std::sin(x); });
  if (name == "cos") return wave(form, [](double x) { return std::cos(x); });
  if (name == "rcp") return approximation(form, [](double x) { return 1 / x; });
  if (name == "sqrt") return approximation(form, [](double x) { return std::sqrt(x); });
  if (name == "rsqrt") return approximation(form, [](double x) { return 1 / std::sqrt(x); });
  if (name == "lg2") return approximation(form, [](double x) { return std::log2(x); });
  if (name == "ex2") return approximation(form, [](double x) { return std::exp2(x); });
  form.require(name == "tanh");
  return approximation(form, [](double x) { return std::tanh(x); });
}

}  // namespace

Run decode_float(Form& form) {
  if (!is_float(form.instruction.types[0])) return {};
  const std::string_view name = form.name;
  if (form.take("approx")) return decode_approximation(form);
  if (name == "div" && form.take("full")) return approximate_quotient(form, true);
  if (name == "add" || name == "sub") return arithmetic(form, Operation::add, 2);
  if (name == "mul") return arithmetic(form, Operation::multiply, 2);
  if (name == "fma" || name == "mad") return arithmetic(form, Operation::multiply_add, 3);
  if (name == "div" || name == "rcp")
    return arithmetic(form, Operation::divide, name == "div" ? 2 : 1);
  if (name == "sqrt") return arithmetic(form, Operation::square_root, 1);
  if (name == "min" || name == "max") return extreme(form, name == "max");
  if (name == "abs")
    return for_each_lane(form, 1, [](auto& a, auto&, auto&) { return magnitude(a); });
  if (name == "neg")
    return for_each_lane(form, 1,
                         [](auto& a, auto&, auto&) { return map_range(a, std::negate()); });
  if (name == "copysign")
    return for_each_lane(form, 2, [](auto& a, auto& b, auto&) { return with_sign(b, a); });
  return {};
}

}  // namespace workbench::interp
