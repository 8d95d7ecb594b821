#pragma once

#include "cubin/variables.hpp"
#include "emu/device.hpp"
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

// These throw a Fault. The module's variables are placed in `memory`.
LoadedKernel load_kernel(const cubin::Cubin& cubin, const cubin::Kernel& kernel,
                         GlobalMemory& memory, const Variables* shared = nullptr);
// Applies the limits that the driver does, as `find_excess` below.
void check_launch(const LoadedKernel& kernel, const device::Launch& launch);
// For a launch that fits. With `remarks`, every check is on.
void run_launch(const LoadedKernel& kernel, const device::Launch& launch, GlobalMemory& memory,
                const Options& options, double deadline_s, device::Remarks* remarks);
// The same for `options.meter`. With `may_sample`, blocks of a large grid are left out.
void meter_launch(const LoadedKernel& kernel, const device::Launch& launch, GlobalMemory& memory,
                  const Options& options, double deadline_s, bool may_sample);

enum class Limit { shape, threads, registers, shared_memory, cluster, residency };
struct Excess {
  Limit limit;
  std::string reason;
};
std::optional<Excess> find_excess(const LoadedKernel& kernel, const device::Launch& launch);

// Where a variable is, if the kernel's module has placed it.
std::optional<device::Buffer> locate_variable(const Variables& variables,
                                              const cubin::Variable& variable);

}  // namespace workbench::emu
