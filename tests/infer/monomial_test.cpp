#include "infer/monomial.hpp"

#include <cmath>

#include "support/support.hpp"

namespace workbench::infer {
namespace {

using Quantity = std::function<double(double rows, double cols)>;

std::optional<Monomial> fit(const Quantity& quantity) {
  const Values point = {48, 80};
  const auto at = [&](const Values& values) {
    return quantity(static_cast<double>(values[0]), static_cast<double>(values[1]));
  };
  return fit_monomial(point, at(point), [&](std::size_t i) { return at(doubled(point, i)); });
}

TEST(Monomial, AProductIsRecoveredFromDoublingEachNumber) {
  const std::pair<Quantity, std::vector<int>> products[] = {
      {[](double, double) { return 7; }, {0, 0}},
      {[](double, double cols) { return 4 * cols; }, {0, 1}},
      {[](double rows, double cols) { return rows * cols / 256; }, {1, 1}},
      {[](double rows, double) { return rows * rows * rows; }, {3, 0}},
      {[](double rows, double cols) { return 100 * rows / cols; }, {1, -1}},
  };
  for (const auto& [quantity, exponents] : products) {
    const Monomial monomial = fit(quantity).value();
    EXPECT_EQ(monomial.exponents, exponents);
    EXPECT_NEAR(monomial.at({101, 37}), quantity(101, 37), 1e-6);
    EXPECT_EQ(monomial.is_constant(), exponents == std::vector({0, 0}));
  }
}

TEST(Monomial, NothingElseIsTakenForOne) {
  EXPECT_FALSE(fit([](double, double) { return 0; }));
  EXPECT_FALSE(fit([](double rows, double cols) { return rows + cols; }));
  EXPECT_FALSE(fit([](double rows, double cols) { return rows * cols + 1; }));
  EXPECT_FALSE(fit([](double rows, double) { return std::sqrt(rows); }));
  EXPECT_FALSE(fit([](double rows, double) { return std::pow(rows, 4); }));
  EXPECT_FALSE(fit([](double rows, double) { return rows < 64 ? 1 : 0; }));
  EXPECT_FALSE(fit([](double rows, double) { return 64 - rows; }));
}

TEST(Monomial, RoundsUpAsAGridDoes) {
  const Monomial blocks{1.0 / 96, {1}};
  for (u64 n = 1; n < 5000; ++n) ASSERT_EQ(blocks.rounded_up({n}), (n + 95) / 96) << n;
  EXPECT_EQ(blocks.rounded_up({0}), 1);
  EXPECT_EQ((Monomial{1, {3}}.rounded_up({u64{1} << 40})), u64{1} << 62);
  EXPECT_EQ((Monomial{1, {1, -1}}.rounded_up({0, 0})), 1);
}

}  // namespace
}  // namespace workbench::infer
