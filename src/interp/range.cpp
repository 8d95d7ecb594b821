#include "interp/range.hpp"

#include <algorithm>
#include <bit>

namespace workbench::interp {

bool Range::holds(double real) const {
  if (is_anything) return true;
  if (std::isnan(real) || is_nan()) return std::isnan(real) && is_nan();
  return !precedes(real, low) && !precedes(high, real);
}

void Range::include(double real) {
  is_anything |= std::isnan(real) != std::isnan(usual);
  low = std::min(low, real, precedes);
  high = std::max(high, real, precedes);
}

Range range_of(const Value& value, Type format, unsigned lane) {
  const unsigned width = width_of(format);
  const Value part = slice(value, lane * width, width);
  const double usual = decode(format, part.bits);
  if (part.is_fixed()) return Range::exactly(usual);
  if (part.format != format) return Range::anything(usual);
  const double low = decode(format, part.low), high = decode(format, part.high);
  return {usual, low, high, std::isnan(low) != std::isnan(high)};
}

Value value_of(const Range& range, Type format) {
  Value value{.bits = encode(format, range.usual)};
  if (range.is_exact() && !range.is_nan()) return value;
  value.low = range.is_anything ? encode(format, std::nan("")) : encode(format, range.low);
  value.high = range.is_anything ? 0 : encode(format, range.high);
  const bool is_bounded = !range.is_anything && !range.is_nan();
  value.loosen(ones(is_bounded ? std::bit_width(value.low ^ value.high) : width_of(format)),
               range.is_nan() ? Why::nan : Why::rounding);
  value.format = format;
  return value;
}

Value value_of(const Range& range, Type format, std::span<const Value> operands) {
  Value value = value_of(range, format);
  if (value.is_fixed()) return value;
  for (const Value& operand : operands)
    if (!operand.is_fixed() && operand.why >= value.why) {
      value.why = operand.why;
      value.origin = operand.origin;
    }
  return value;
}

Range at_corners(const std::function<double(double, double, double)>& function, const Range& a,
                 const Range& b, const Range& c) {
  Range result = Range::exactly(function(a.usual, b.usual, c.usual));
  if (a.is_anything || b.is_anything || c.is_anything) return Range::anything(result.usual);
  const unsigned varied = (a.is_exact() ? 0 : 1) | (b.is_exact() ? 0 : 2) | (c.is_exact() ? 0 : 4);
  for (unsigned corner = 0; corner <= varied && varied != 0; ++corner)
    if ((corner & ~varied) == 0)
      result.include(function((corner & 1) != 0 ? a.high : a.low,
                              (corner & 2) != 0 ? b.high : b.low,
                              (corner & 4) != 0 ? c.high : c.low));
  return result;
}

Range map_range(const Range& range, const std::function<double(double)>& function) {
  return at_corners([&](double real, double, double) { return function(real); }, range);
}

Range flush(const Range& range, Type format, bool is_result) {
  const double least = least_normal(format);
  Range flushed = map_range(
      range, [&](double real) { return std::abs(real) < least ? std::copysign(0.0, real) : real; });
  if (is_result && flushed.low == least) flushed.include(0.0);
  if (is_result && flushed.high == -least) flushed.include(-0.0);
  return flushed;
}

Range clamp(const Range& range, double least, double most) {
  Range clamped = map_range(range, [&](double real) {
    return real <= least ? least : real > most ? most : real;
  });
  if (least == 0 && range.holds(-0.0)) clamped.include(-0.0);
  return clamped;
}

Range saturate(const Range& range) {
  Range clamped = clamp(range, 0, 1);
  if (std::isnan(clamped.usual)) clamped = {.is_anything = range.is_anything};
  return clamped;
}

Range with_error(const Range& exact, Type format, double relative, double absolute) {
  Range result = Range::exactly(round_to(format, exact.usual, Rounding::nearest));
  result.is_anything = exact.is_anything;
  for (const double end : {exact.low, exact.high}) {
    const double error = std::isinf(end) ? 0 : std::abs(end) * relative + absolute;
    result.include(round_to(format, end - error, Rounding::down));
    result.include(round_to(format, end + error, Rounding::up));
    // Approximations make no promise of subnormal results.
    if (const double least = least_normal(format); end != 0 && std::abs(end) < 2 * least) {
      result.include(std::copysign(0.0, end));
      result.include(std::copysign(2 * least, end));
    }
  }
  return result;
}

}  // namespace workbench::interp
