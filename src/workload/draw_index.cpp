#include "workload/draw_index.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace workbench::workload {
namespace {

constexpr u64 stretch_draws = 1 << 14;
// Two walks that start at different draws soon meet, and are one from then on.
constexpr u64 run_up_draws = 256;
// Each step waits for the one before, so the processor is given several walks at once.
constexpr std::size_t abreast = 4;

}  // namespace

inline u64 DrawIndex::length_at(u64 draw) const {
  Random random = start_.after(draw);
  const u64 first = random.below(8);
  return lengths_[first][random.below(3)];
}

void DrawIndex::walk(Stretch& stretch, u64 end) const {
  for (; stretch.exit < end; ++stretch.elements) stretch.exit += length_at(stretch.exit);
}

void DrawIndex::count_from_guesses(u64 first, std::span<Stretch> stretches) const {
  std::array<u64, abreast> draws = {};
  for (std::size_t i = 0; i < abreast; ++i) {
    const u64 begin = (first + i) * stretch_draws;
    Stretch run_up{.exit = begin - std::min(begin, run_up_draws)};
    walk(run_up, begin);
    draws[i] = stretches[i].entry = run_up.exit;
  }
  u64 steps = 0;
  for (bool has_room = true; has_room; ++steps) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < abreast; ++i) {
      draws[i] += length_at(draws[i]);
      has_room &= draws[i] < (first + i + 1) * stretch_draws;
    }
  }
  for (std::size_t i = 0; i < abreast; ++i) {
    stretches[i] = {stretches[i].entry, draws[i], steps};
    walk(stretches[i], (first + i + 1) * stretch_draws);
  }
}

void DrawIndex::extend(u64 elements) {
  const u64 first = marks_.size() - 1;
  std::vector<Stretch> stretches(abreast * (1 + 2 * elements / stretch_draws / abreast));
  parallel_for(stretches.size() / abreast, [&](std::size_t i) {
    count_from_guesses(first + i * abreast, std::span(stretches).subspan(i * abreast));
  });
  for (Stretch& stretch : stretches) {
    const Mark last = marks_.back();
    if (stretch.entry != last.draw) {
      stretch = {last.draw, last.draw};
      walk(stretch, marks_.size() * stretch_draws);
    }
    marks_.push_back({last.element + stretch.elements, stretch.exit});
  }
}

Random DrawIndex::at(u64 element) {
  std::unique_lock lock(mutex_);
  while (marks_.back().element < element) extend(element - marks_.back().element);
  Mark mark = *--std::ranges::upper_bound(marks_, element, {}, &Mark::element);
  lock.unlock();
  for (; mark.element < element; ++mark.element) mark.draw += length_at(mark.draw);
  return start_.after(mark.draw);
}

}  // namespace workbench::workload
