#pragma once

#include "emu/kernel.hpp"
#include "exec/protocol.hpp"

namespace workbench::exec {

struct Objection {
  Status status;
  std::string reason;
};

device::Launch to_device_launch(const Launch& launch, Bytes parameters);

// Why CUDA would refuse that launch, with the error that it gives.
std::optional<Objection> find_objection(const emu::LoadedKernel& kernel, const Launch& asked,
                                        const device::Launch& launch);

}  // namespace workbench::exec
