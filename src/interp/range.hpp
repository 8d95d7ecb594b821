#pragma once

#include <cmath>
#include <functional>

#include "interp/real.hpp"

// The floats that a value may be.
namespace workbench::interp {

struct Range {
  double usual = 0;  // the one that the interpreter goes on with
  double low = 0, high = 0;
  bool is_anything = false;

  static Range exactly(double real) { return {real, real, real}; }
  static Range anything(double usual) { return {usual, usual, usual, true}; }

  bool is_nan() const { return !is_anything && std::isnan(usual); }
  bool is_exact() const { return !is_anything && !precedes(low, high); }
  bool holds(double real) const;
  void include(double real);
};

// Of the float at that lane of the value.
Range range_of(const Value& value, Type format, unsigned lane = 0);
// The reason for its loose bits is its own: rounding, or being a NaN.
Value value_of(const Range& range, Type format);
// The same, passing on the operands' reason where that is a weightier one.
Value value_of(const Range& range, Type format, std::span<const Value> operands);

// For a function that only rises or only falls in each operand, so its extremes are at corners.
Range at_corners(const std::function<double(double, double, double)>& function, const Range& a,
                 const Range& b = {}, const Range& c = {});
Range map_range(const Range& range, const std::function<double(double)>& function);

// Subnormals become zero. With `is_result`, so may what was rounded up to the least normal number.
Range flush(const Range& range, Type format, bool is_result = false);
// To between `least` and `most`. Either zero may stand for a negative one.
Range clamp(const Range& range, double least, double most);
// To [0, 1], with 0 for NaN.
Range saturate(const Range& range);
// What may come of a result with that much error, as floats of the format.
Range with_error(const Range& exact, Type format, double relative, double absolute = 0);

}  // namespace workbench::interp
