#include "infer/monomial.hpp"

#include <algorithm>
#include <cmath>

namespace workbench::infer {

double Monomial::at(const Values& values) const {
  double product = coefficient;
  for (std::size_t i = 0; i < exponents.size(); ++i)
    if (exponents[i] != 0) product *= std::pow(static_cast<double>(values[i]), exponents[i]);
  return product;
}

u64 Monomial::rounded_up(const Values& values) const {
  constexpr double rounding = 1e-12, largest = 0x1p62;
  const double value = std::ceil(at(values) * (1 - rounding));
  return std::isnan(value) ? 1 : static_cast<u64>(std::clamp(value, 1.0, largest));
}

bool Monomial::is_constant() const {
  return std::ranges::all_of(exponents, [](int exponent) { return exponent == 0; });
}

Values doubled(Values values, std::size_t number) {
  values[number] *= 2;
  return values;
}

std::optional<Monomial> fit_monomial(
    const Values& point, double at_point,
    const std::function<double(std::size_t number)>& with_doubled) {
  if (at_point <= 0) return std::nullopt;
  Monomial monomial;
  for (std::size_t i = 0; i < point.size(); ++i) {
    const double exponent = std::log2(with_doubled(i) / at_point);
    if (!(std::abs(exponent - std::round(exponent)) < 1e-9) || std::abs(exponent) > 3)
      return std::nullopt;
    monomial.exponents.push_back(static_cast<int>(std::round(exponent)));
  }
  monomial.coefficient = at_point / monomial.at(point);
  return monomial;
}

}  // namespace workbench::infer
