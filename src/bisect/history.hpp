#pragma once

#include <vector>

#include "bisect/search.hpp"

namespace workbench::bisect {

// Tried versions, with no other tried one between them, that treat the kernel alike.
struct Range {
  Outcome outcome = Outcome::undecided;
  std::size_t first = 0, last = 0;  // places in the list of versions
  std::size_t tried = 0;
};

// What a range may pass over.
enum class Span {
  nothing,     // the list of releases is incomplete, so any two may have others between them
  neighbours,  // any release may differ, so a range holds only tried ones
  untried,     // commits are sampled
};

// One kernel through the versions that were tried.
struct History {
  std::string kernel;
  std::map<std::size_t, artifact::Record> records;  // by the version's place

  Outcomes outcomes() const;
  bool has(Outcome outcome) const;
  // Another kind of fault starts a new range, as does another reason for not judging.
  std::vector<Range> ranges(Span span) const;
  // Those that are wrong, whatever their kinds of fault.
  std::vector<Range> wrong_ranges(Span span) const;
  // Some version gets it wrong, or the newest no longer builds it.
  bool shows_a_bug() const;
};

}  // namespace workbench::bisect
