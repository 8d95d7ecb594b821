#pragma once

#include "artifact/compat/forge_run.hpp"
#include "suite/run.hpp"

namespace workbench::forge {

struct ForgeResult {
  suite::Result result;
  artifact::ForgeTrail trail;
};

// Forge's output as a source that ptxas accepts for that architecture.
toolchain::Source forge_ptx(std::string_view ptx, const fs::path& fg_path, Arch arch);

// Compiles a Forge target to PTX, then runs that as any other kernel. Where Forge fails, the run
// holds one BUILD_FAIL.
ForgeResult run_forge_target(workload::Manifest target, suite::Settings settings);

}  // namespace workbench::forge
