#include "emu/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sass/hazards.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

u64 volume(const cubin::Shape& shape) { return u64{shape[0]} * shape[1] * shape[2]; }

void refuse_unless(bool fits, const std::string& reason) {
  if (!fits) throw Fault(Fault::Kind::refused, reason);
}

}  // namespace

std::optional<std::string> cannot_emulate(Arch arch) {
  if (find_architecture(arch.sm) != nullptr) return std::nullopt;
  return fmt::format("the emulator lacks {}; it has {}", arch.name(), architecture_names());
}

LoadedKernel load_kernel(const cubin::Cubin& cubin, const cubin::Kernel& kernel,
                         GlobalMemory& memory) {
  if (const auto reason = cannot_emulate(cubin.arch))
    throw Fault(Fault::Kind::unsupported, *reason);
  if (kernel.cluster && volume(*kernel.cluster) > 1)
    throw Fault(Fault::Kind::unsupported, "the emulator lacks clusters of several blocks");
  Module module = load_module(cubin, kernel, memory);
  sass::Listing listing = sass::disassemble(module.code, cubin.arch);
  lay_out_shared_memory(kernel, listing, module);
  Program program = decode_program(std::move(listing), module);
  program.name = kernel.name;
  // The static check does not follow calls into other sections.
  if (module.code.size() == kernel.code.size()) {
    const sass::Findings findings = sass::find_hazards(program.listing, kernel, cubin.arch.sm);
    program.scoreboard_proven = findings.hazards.empty() && findings.gaps.empty();
  }
  return {std::move(module), std::move(program), kernel.required_block, kernel.max_threads};
}

void check_launch(const LoadedKernel& kernel, const device::Launch& launch) {
  const device::Dim3 block = launch.block, grid = launch.grid;
  refuse_unless(std::max(block.x, block.y) <= 1024 && block.z <= 64 && block.count() != 0 &&
                    block.count() <= 1024,
                "a block must have 1 to 1024 threads, and at most 64 in z");
  refuse_unless(grid.x < 1U << 31 && std::max(grid.y, grid.z) <= 65535 && grid.count() != 0,
                "a grid must have 1 to 2147483647 blocks in x, and 1 to 65535 in y and z");
  if (const auto& shape = kernel.required_block)
    refuse_unless(*shape == cubin::Shape{block.x, block.y, block.z},
                  fmt::format("the kernel requires blocks of {},{},{} threads", (*shape)[0],
                              (*shape)[1], (*shape)[2]));
  if (const auto& shape = kernel.max_threads)
    refuse_unless(block.count() <= volume(*shape),
                  fmt::format("the kernel allows at most {} threads a block", volume(*shape)));

  const Module& module = kernel.module;
  const u64 registers = (module.registers + 7) / 8 * 8 * ((block.count() + 31) / 32 * 32);
  refuse_unless(registers <= 65536,
                fmt::format("a block needs {} registers, and may have 65536", registers));
  const u64 shared = module.static_shared_end + launch.shared_bytes;
  refuse_unless(shared <= module.architecture->max_shared_bytes,
                fmt::format("a block needs {} bytes of shared memory, and sm_{} has {}", shared,
                            module.architecture->sm, module.architecture->max_shared_bytes));
}

}  // namespace workbench::emu
