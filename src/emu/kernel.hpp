#pragma once

#include "emu/module.hpp"
#include "emu/program.hpp"

namespace workbench::emu {

struct LoadedKernel {
  Module module;
  Program program;
  std::optional<cubin::Shape> required_block, max_threads;
};

// Why code for that architecture cannot be emulated, or nothing.
std::optional<std::string> cannot_emulate(Arch arch);

// These two throw a Fault. The module's variables are placed in `memory`.
LoadedKernel load_kernel(const cubin::Cubin& cubin, const cubin::Kernel& kernel,
                         GlobalMemory& memory);
// Applies the limits that the driver does.
void check_launch(const LoadedKernel& kernel, const device::Launch& launch);

}  // namespace workbench::emu
