#pragma once

#include "sweep/passes.hpp"

namespace workbench::report {

// A table for each group of points, and then why any did not pass.
void print_sweep(const sweep::Result& result);

// The kernel's finding, the passes that change its code, and which of them mend it.
void print_mending(const sweep::Mending& mending);

// What an artifact holds under "sweep".
Json sweep_json(const sweep::Result& result);

}  // namespace workbench::report
