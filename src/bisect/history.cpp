#include "bisect/history.hpp"

#include <algorithm>

namespace workbench::bisect {
namespace {

using artifact::Record;

// A compiler's message has line numbers and offsets, which move with each version.
std::string without_digits(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

bool are_alike(const Record& one, const Record& other) {
  if (one.verdict != other.verdict) return false;
  if (outcome_of(one) != Outcome::wrong)
    return without_digits(one.reason) == without_digits(other.reason);
  return one.finding && other.finding && one.finding->kind == other.finding->kind;
}

std::vector<Range> join_ranges(const History& history, Span span,
                               bool (*joins)(const Record&, const Record&)) {
  std::vector<Range> all;
  const auto reaches = [&](std::size_t place) {
    return span == Span::untried || (span == Span::neighbours && place == all.back().last + 1);
  };
  for (const auto& [place, record] : history.records) {
    if (all.empty() || !reaches(place) || !joins(history.records.at(all.back().last), record))
      all.push_back({.outcome = outcome_of(record), .first = place});
    all.back().last = place;
    ++all.back().tried;
  }
  return all;
}

}  // namespace

Outcomes History::outcomes() const {
  Outcomes all;
  for (const auto& [place, record] : records) all[place] = outcome_of(record);
  return all;
}

bool History::has(Outcome outcome) const {
  return std::ranges::any_of(
      records, [&](const auto& tried) { return outcome_of(tried.second) == outcome; });
}

std::vector<Range> History::ranges(Span span) const { return join_ranges(*this, span, are_alike); }

std::vector<Range> History::wrong_ranges(Span span) const {
  auto all = join_ranges(*this, span, [](const Record& one, const Record& other) {
    return outcome_of(one) == outcome_of(other);
  });
  std::erase_if(all, [](const Range& range) { return range.outcome != Outcome::wrong; });
  return all;
}

bool History::shows_a_bug() const {
  return has(Outcome::wrong) ||
         (has(Outcome::good) && outcome_of(records.rbegin()->second) == Outcome::cannot_build);
}

}  // namespace workbench::bisect
