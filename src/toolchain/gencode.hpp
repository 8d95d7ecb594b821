#pragma once

#include "toolchain/step.hpp"

// nvcc's -gencode. A build line often has several, but a cubin is for one GPU.
namespace workbench::toolchain {

// The GPUs that they name.
std::vector<Arch> gencode_targets(const Words& flags);

// The flags with no -gencode.
Words without_targets(const Words& flags);

// The same, after an -arch for that GPU: as its own -gencode has it, where there is one.
Words flags_for_one_target(const Words& flags, Arch arch, bool to_cubin);

}  // namespace workbench::toolchain
