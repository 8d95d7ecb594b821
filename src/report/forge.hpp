#pragma once

#include "artifact/compat/forge_run.hpp"
#include "workload/manifest.hpp"

namespace workbench::report {

void print_forge_targets(const std::vector<workload::Manifest>& targets);

// Each stage's status and time.
void print_forge_stages(const artifact::ForgeTrail& trail);

}  // namespace workbench::report
