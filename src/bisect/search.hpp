#pragma once

#include <map>
#include <optional>

#include "artifact/record.hpp"

// Which version to try next, and what the tried ones show. Nothing here builds or runs.
namespace workbench::bisect {

enum class Outcome { good, wrong, cannot_build, undecided };

// "good", "cannot_build".
std::string_view name_of(Outcome outcome);
Outcome outcome_of(const artifact::Record& record);

// By the version's place in its list, which starts with the oldest.
using Outcomes = std::map<std::size_t, Outcome>;

// Searches for the commit from which the kernel has been as it is in the newest. Gives nothing
// when that is known as well as it will be. `has_start` says that the user chose the oldest commit.
std::optional<std::size_t> next_to_try(const Outcomes& tried, std::size_t count, bool has_start);

// Two tried commits that differ. Those between, if any, could not be built or decided.
struct Change {
  std::size_t before = 0, after = 0;

  bool operator==(const Change&) const = default;
};

// What that search found.
std::optional<Change> find_change(const Outcomes& tried);

}  // namespace workbench::bisect
