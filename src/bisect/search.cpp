#include "bisect/search.hpp"

#include <algorithm>

namespace workbench::bisect {
namespace {

// The change lies after `contrary`, the last commit that is decided and unlike the newest, and no
// later than `alike`.
struct Window {
  std::optional<std::size_t> contrary;
  std::size_t alike = 0;
};

Window window_of(const Outcomes& tried) {
  const Outcome now = tried.rbegin()->second;
  Window window;
  for (auto at = tried.rbegin(); at != tried.rend() && !window.contrary; ++at)
    if (at->second == now)
      window.alike = at->first;
    else if (at->second == Outcome::good || at->second == Outcome::wrong)
      window.contrary = at->first;
  return window;
}

// Steps back by 1, 2, 4 and so on, so that a recent change is the one that is found.
std::optional<std::size_t> next_step_back(const Outcomes& tried, std::size_t newest) {
  for (std::size_t back = 1;; back *= 2) {
    const std::size_t at = newest - std::min(back, newest);
    if (!tried.contains(at)) return at;
    if (at == 0) return std::nullopt;
  }
}

// The edges of a stretch that cannot be judged are found exactly. Its inside is only sampled.
std::optional<std::size_t> next_within(const Outcomes& tried, const Window& window) {
  constexpr std::size_t most_unjudged = 24;
  std::vector<Change> gaps;
  std::size_t unjudged = 0;
  for (auto at = tried.find(window.contrary.value_or(0)); at->first != window.alike; ++at) {
    if (at->first != window.contrary) ++unjudged;
    if (const std::size_t next = std::next(at)->first; next > at->first + 1)
      gaps.push_back({at->first, next});
  }
  if (gaps.empty()) return std::nullopt;
  const auto middle = [](Change gap) { return (gap.before + gap.after) / 2; };
  if (gaps.back().after == window.alike) return middle(gaps.back());
  if (gaps.front().before == window.contrary) return middle(gaps.front());
  if (unjudged >= most_unjudged) return std::nullopt;
  return middle(std::ranges::max(gaps, {}, [](Change gap) { return gap.after - gap.before; }));
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array names = {"good", "wrong", "cannot_build", "undecided"};
  return names.at(static_cast<std::size_t>(outcome));
}

Outcome outcome_of(const artifact::Record& record) {
  switch (record.verdict) {
    case artifact::Verdict::pass: return Outcome::good;
    case artifact::Verdict::build_fail: return Outcome::cannot_build;
    case artifact::Verdict::skipped: return Outcome::undecided;
    default: return Outcome::wrong;
  }
}

std::optional<std::size_t> next_to_try(const Outcomes& tried, std::size_t count, bool has_start) {
  const std::size_t newest = count - 1;
  if (!tried.contains(newest)) return newest;
  if (tried.at(newest) == Outcome::undecided) return std::nullopt;
  if (has_start && !tried.contains(0)) return 0;
  const Window window = window_of(tried);
  if (!window.contrary)
    if (const auto earlier = next_step_back(tried, newest)) return earlier;
  return next_within(tried, window);
}

std::optional<Change> find_change(const Outcomes& tried) {
  if (tried.empty() || tried.rbegin()->second == Outcome::undecided) return std::nullopt;
  const Window window = window_of(tried);
  if (window.contrary) return Change{*window.contrary, window.alike};
  const auto alike = tried.find(window.alike);
  if (alike == tried.begin()) return std::nullopt;
  return Change{std::prev(alike)->first, window.alike};
}

}  // namespace workbench::bisect
