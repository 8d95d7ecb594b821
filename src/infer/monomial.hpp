#pragma once

#include <functional>
#include <optional>

#include "infer/call.hpp"

namespace workbench::infer {

// A constant times a product of some of a call's numbers, such as rows * cols / 256.
struct Monomial {
  double coefficient = 1;
  std::vector<int> exponents;  // for each number

  double at(const Values& values) const;
  u64 rounded_up(const Values& values) const;
  bool is_constant() const;
};

// The values with one of them doubled.
Values doubled(Values values, std::size_t number);

// From what a quantity is at `point`, and with each number doubled in turn. Nothing where it is no
// monomial, or is 0.
std::optional<Monomial> fit_monomial(const Values& point, double at_point,
                                     const std::function<double(std::size_t number)>& with_doubled);

}  // namespace workbench::infer
