#include "reaction/oracle.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace workbench::reaction {
namespace {

template <typename Real>
struct Grids {
  std::vector<Real> u, v;
};

template <typename Real>
void step_row(const Grids<Real>& now, Grids<Real>& next, const Rates& rates, u64 side, u64 y) {
  const Real feed = rates.feed, kill = rates.kill;
  const u64 row = y * side, above = (y + side - 1) % side * side, below = (y + 1) % side * side;
  for (u64 x = 0; x < side; ++x) {
    const u64 left = x == 0 ? side - 1 : x - 1, right = x + 1 == side ? 0 : x + 1;
    const auto laplacian = [&](const std::vector<Real>& field) {
      return field[above + x] + field[below + x] + field[row + left] + field[row + right] -
             4 * field[row + x];
    };
    const Real u = now.u[row + x], v = now.v[row + x];
    next.u[row + x] = u + rates.diffusion_u * laplacian(now.u) - u * v * v + feed * (1 - u);
    next.v[row + x] = v + rates.diffusion_v * laplacian(now.v) + u * v * v - (feed + kill) * v;
  }
}

template <typename Real>
Grids<Real> run_steps(const Fields& start, const Rates& rates, u32 steps) {
  Grids<Real> now{{start.u.begin(), start.u.end()}, {start.v.begin(), start.v.end()}};
  Grids<Real> next = now;
  for (u32 step = 0; step < steps; ++step) {
    parallel_for(start.side, [&](std::size_t y) { step_row(now, next, rates, start.side, y); });
    std::swap(now, next);
  }
  return now;
}

}  // namespace

Fields advance(const Fields& start, const Rates& rates, u32 steps) {
  auto [u, v] = run_steps<float>(start, rates, steps);
  return {start.side, std::move(u), std::move(v)};
}

Fields advance_precisely(const Fields& start, const Rates& rates, u32 steps) {
  const auto [u, v] = run_steps<double>(start, rates, steps);
  return {start.side, {u.begin(), u.end()}, {v.begin(), v.end()}};
}

double largest_error(const Fields& got, const Fields& expected) {
  double largest = 0;
  for (const auto field : {&Fields::u, &Fields::v})
    for (u64 at = 0; at < got.u.size(); ++at) {
      const double gap = std::abs((got.*field)[at] - (expected.*field)[at]);
      largest = std::max<double>(largest, std::isnan(gap) ? INFINITY : gap);
    }
  return largest;
}

double tolerance_for(const Fields& expected) {
  float largest = 1;
  for (const auto field : {&Fields::u, &Fields::v})
    for (const float cell : expected.*field) largest = std::max(largest, std::abs(cell));
  return 1e-5 * largest;
}

}  // namespace workbench::reaction
