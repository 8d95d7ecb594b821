#pragma once

#include "artifact/costs.hpp"

// Which lines of a kernel cost most, and why.
namespace workbench::artifact {

// Puts different counts on one scale, by how many of each a multiprocessor serves at once: four
// instructions, one wavefront or one sector. It orders lines, and predicts no time.
double weight_of(const WorkCounts& counts);

struct CostlyLine {
  SourceLine source;
  // "bank_conflict", "uncoalesced", "local_memory", "idle_lanes"; or, where nothing is wasted,
  // "instructions", "global_memory", "shared_memory" or "atomics".
  std::string_view kind;
  std::string why;
  bool is_wasteful = false;
};

// At most three, the heaviest first.
std::vector<CostlyLine> costliest_lines(const Costs& costs);

// A line of either side, with the same line of the other. One of the two may be null.
struct LinePair {
  const LineCosts *candidate = nullptr, *baseline = nullptr;

  const SourceLine& source() const { return (candidate != nullptr ? candidate : baseline)->source; }
};

// In the candidate's order, and then what only the baseline has. Lines of two files pair up by
// their text.
std::vector<LinePair> pair_lines(const Costs& candidate, const Costs* baseline);

}  // namespace workbench::artifact
