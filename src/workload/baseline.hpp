#pragma once

#include "workload/manifest.hpp"

// A baseline that has a manifest of its own.
namespace workbench::workload {

// A candidate with no arguments takes the baseline's, if it has any. Of a single launch, it keeps
// its own grid and block.
void borrow_call(Manifest& candidate, const Manifest& baseline);

// Makes the baseline's launches part of the candidate's workload. Where either side's arguments are
// to be inferred, there is only the baseline's grid and block to use: `baseline.geometry` is set.
void add_baseline(Manifest& candidate, Manifest& baseline);

}  // namespace workbench::workload
