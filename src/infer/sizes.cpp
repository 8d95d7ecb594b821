#include "infer/sizes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/random.hpp"

namespace workbench::infer {
namespace {

using Kind = NumberUse::Kind;
using verify::Purpose;

// In warp instructions, for one launch of the oracle.
constexpr double usual_budget = 60'000, long_budget = 300'000;

u64 round_up(u64 value, u64 unit) { return (value + unit - 1) / unit * unit; }

u64 whole_tile(const NumberUse& use) {
  return std::bit_ceil(static_cast<u64>(use.tile * 0.99) + 1);
}

}  // namespace

SizeDrawer::SizeDrawer(const Call& call, const Problem& problem,
                       std::function<bool(const Values&)> is_allowed)
    : call_(call), problem_(problem), is_allowed_(std::move(is_allowed)) {
  for (std::size_t i = 0; i < call.numbers.size(); ++i)
    if (problem.uses[i].kind == Kind::size && !call.numbers[i].given) open_.push_back(i);
}

// Applies what the oracle requires of the sizes, and sets the strides by them.
Values SizeDrawer::completed(Values values, bool is_round, bool keeps_apart) const {
  const auto unit_of = [&](std::size_t i) {
    return is_round ? problem_.uses[i].round_unit : problem_.uses[i].unit;
  };
  for (const std::size_t i : open_) {
    const u64 unit = unit_of(i);
    values[i] =
        std::max(std::min(round_up(values[i], unit), problem_.uses[i].most / unit * unit), unit);
    // Rounding up must not make sizes equal that were drawn apart.
    const auto is_equal = [&](std::size_t other) {
      return other < i && values[other] == values[i];
    };
    while (keeps_apart && unit > 1 && values[i] + unit <= problem_.uses[i].most &&
           std::ranges::any_of(open_, is_equal))
      values[i] += unit;
  }
  for (const std::size_t i : open_)
    if (const auto divisor = call_.numbers[i].divisor; divisor && values[*divisor] > 0)
      values[i] = round_up(std::max(values[i], 2 * values[*divisor]),
                           std::lcm(values[*divisor], unit_of(i)));
  u64 span = 1;
  for (std::size_t i = 0; i < values.size(); ++i)
    if (problem_.uses[i].kind == Kind::size && !call_.numbers[i].is_hidden())
      span = problem_.has_wide_strides ? span * values[i] : std::max(span, values[i]);
  for (std::size_t i = 0; i < values.size(); ++i)
    if (problem_.uses[i].kind == Kind::stride && !call_.numbers[i].given)
      span = values[i] =
          round_up(span + (is_round ? 32 : 1 + i % 3), std::lcm(unit_of(i), is_round ? 32 : 1));
  return values;
}

// Outer sizes go first, since loops and vectors over the inner ones are where kernels go wrong.
Values SizeDrawer::shrunk(Values values, const Values& floors, double budget, bool is_round) const {
  for (;;) {
    Values whole = completed(values, is_round);
    const bool is_allowed = is_allowed_(whole);
    if (is_allowed && problem_.cost_at(whole) <= budget) return whole;
    std::optional<std::size_t> widest;
    const auto room = [&](std::size_t i) {
      return static_cast<double>(values[i]) / (problem_.uses[i].is_inner ? 16 : 1);
    };
    for (const std::size_t i : open_)
      if (values[i] / 2 >= (is_allowed ? floors[i] : 2) && (!widest || room(i) > room(*widest)))
        widest = i;
    if (!widest) return whole;
    // What a size leaves over from whole warps or vectors is often why it was drawn.
    u64& value = values[*widest];
    value = !is_round && value >= 64 ? value / 64 * 32 + value % 32 : value / 2 | value % 2;
  }
}

Values SizeDrawer::round(std::size_t turn) const {
  Values values = problem_.point, floors = values;
  for (std::size_t i = 0; i < values.size(); ++i)
    if (const Number& number = call_.numbers[i];
        number.given || problem_.uses[i].kind == Kind::value)
      values[i] = number.given.value_or(plain_value(number, i));
  for (std::size_t n = 0; n < open_.size(); ++n) {
    const std::size_t i = open_[n];
    const NumberUse& use = problem_.uses[i];
    const u64 tiles =
        std::array{
            3, 2, 5, 7, 9, 11}[(turn % 2 == 0 ? n + turn / 2 : open_.size() - 1 - n + turn / 2) %
                               std::max<std::size_t>(open_.size(), 1) % 6];
    values[i] = tiles * std::max<u64>(open_.size() == 1 ? 512 : 128, whole_tile(use));
    floors[i] = std::max<u64>(tiles * (use.is_inner ? 16 : 1), 2 * whole_tile(use));
    if (use.is_inner && use.tile == 0) floors[i] = 32 * tiles;
    while (values[i] > std::min(use.most, 64 * problem_.point[i]) && values[i] > 3) values[i] /= 2;
    if (problem_.point[i] <= 3) values[i] = 3;
  }
  return shrunk(values, floors, usual_budget, true);
}

Values SizeDrawer::equal(const Values& round) const {
  Values values = round;
  u64 side = 1;
  for (const std::size_t i : open_)
    side = std::max({side, 2 * whole_tile(problem_.uses[i]), problem_.uses[i].round_unit});
  for (const std::size_t i : open_) values[i] = std::max<u64>(side, open_.size() > 3 ? 8 : 32);
  return completed(values, true, false);
}

Values SizeDrawer::odd(const Values& round, std::size_t turn) const {
  Values values = round, floors = round;
  for (std::size_t n = 0; n < open_.size(); ++n) {
    const std::size_t i = open_[n];
    const u64 offset = std::array{5, 19, 11, 3, 27, 13, 7}[(n + turn) % 7];
    // An odd number of units, where only multiples are taken.
    const u64 unit = problem_.uses[i].unit, value = (round[i] + offset % round[i]) / unit | 1;
    floors[i] = (values[i] = value * unit > problem_.uses[i].most
                                 ? round[i] - std::min(offset, round[i] / 2)
                                 : value * unit) /
                    2 +
                1;
  }
  return shrunk(values, floors, 2 * usual_budget, false);
}

std::vector<SizeChoice> SizeDrawer::hostile(const Values& round, u64 seed) const {
  std::vector<SizeChoice> choices;
  Random random(seed);
  const auto add = [&](Purpose purpose, double budget, const auto& size_of_nth) {
    Values values = round, floors = round;
    for (std::size_t n = 0; n < open_.size(); ++n) {
      const std::size_t i = open_[n];
      values[i] = std::max<u64>(size_of_nth(n, round[i]), 2);
      if (problem_.point[i] <= 3) values[i] = std::min<u64>(values[i], 7);
      floors[i] = std::min<u64>(values[i], 3);
    }
    choices.push_back({shrunk(values, floors, budget, false), purpose});
  };
  const auto small = [](std::size_t n) -> u64 { return std::array{3, 5, 2, 7, 4}[n % 5]; };
  if (open_.empty()) return choices;
  add(Purpose::odd_sizes, 2 * usual_budget, [](std::size_t, u64 size) { return size + 1; });
  add(Purpose::odd_sizes, 2 * usual_budget, [](std::size_t, u64 size) { return size - 1; });
  add(Purpose::odd_sizes, 2 * usual_budget, [](std::size_t, u64 size) { return size + 2; });
  add(Purpose::odd_sizes, 2 * usual_budget,
      [](std::size_t n, u64 size) { return size + (n % 2 == 0 ? 8 : 24); });
  add(Purpose::odd_sizes, usual_budget,
      [&](std::size_t, u64 size) { return size / 2 + random.below(size); });
  add(Purpose::odd_sizes, usual_budget, [&](std::size_t, u64) { return 33 + random.below(31); });
  if (open_.size() > 1) {
    choices.push_back({odd(this->round(1), 1), Purpose::odd_sizes});
    add(Purpose::odd_sizes, usual_budget, [](std::size_t, u64) { return 40; });
  }
  add(Purpose::small_sizes, usual_budget, [&](std::size_t n, u64) { return small(n); });
  add(Purpose::small_sizes, usual_budget,
      [&](std::size_t n, u64) { return 16 + small(open_.size() - n); });
  for (std::size_t longest = 0; longest < open_.size(); ++longest) {
    const NumberUse& use = problem_.uses[open_[longest]];
    for (const u64 length :
         {u64{1031} + 2 * random.below(200), std::max<u64>(4099, 67 * whole_tile(use))})
      add(Purpose::odd_sizes, long_budget,
          [&](std::size_t n, u64) { return n == longest ? length : small(n); });
  }
  return choices;
}

Values SizeDrawer::grown(Values values, const std::function<bool(const Values&)>& can_grow,
                         u64 longest_loop) const {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    std::vector<std::size_t> order = open_;
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
    for (const std::size_t i : order) {
      const NumberUse& use = problem_.uses[i];
      const Values next = completed(doubled(values, i), true);
      if (next[i] == values[i] || problem_.point[i] <= 3 ||
          (use.tile == 0 && next[i] > longest_loop) || !is_allowed_(next) || !can_grow(next))
        continue;
      values = next;
      has_grown = true;
      break;
    }
  }
  return values;
}

}  // namespace workbench::infer
