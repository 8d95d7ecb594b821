#pragma once

#include "infer/pairing.hpp"
#include "infer/plan.hpp"

namespace workbench::infer {

struct TimingNeeds {
  Prober& oracle;
  Prober* candidate;  // null where it has the oracle's launch
  const Problem& problem;
  const Contents& contents;
  const SizeDrawer& drawer;
  Pair pair;
  const Values& round;
  u32 multiprocessors;
  bool has_partial_results = false;  // one for each block, so the grid is part of the result
  std::span<const workload::Size> fixed_sizes;
};

// Grows the plan's first case until it fills the GPU, with each side in its own smallest grid. Says
// why the two cannot be compared for speed, if so.
void add_timing_case(Plan& plan, const TimingNeeds& needs);

}  // namespace workbench::infer
