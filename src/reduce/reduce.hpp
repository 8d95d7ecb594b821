#pragma once

#include "reduce/files.hpp"
#include "suite/devices.hpp"

namespace workbench::reduce {

struct Reduction {
  Filed filed;
  std::size_t instructions_before = 0;
};

// Checks the manifest's kernels as `run` does, and reduces the first that the toolchain gets wrong.
// Throws an Error that says why where there is no such kernel.
Reduction reduce_kernel(const workload::Manifest& manifest, suite::Settings settings,
                        const fs::path& path);

// It tries variants on the emulator, which is quicker, unless that lacks the architecture or the
// settings ask for the GPU.
variants::Rig make_rig(const toolchain::Toolchain& toolchain, Arch arch,
                       const suite::Settings& settings, suite::Devices& devices);

}  // namespace workbench::reduce
