#include "emu/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sass/hazards.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

constexpr u64 register_file = 65536;

u64 volume(const cubin::Shape& shape) { return u64{shape[0]} * shape[1] * shape[2]; }

void refuse_unless(bool fits, const std::string& reason) {
  if (!fits) throw Fault(Fault::Kind::refused, reason);
}

void check_cluster(const Module& module, const device::Launch& launch) {
  const std::optional<device::Dim3> shape = cluster_shape_of(module, launch);
  if (!shape) return;
  const device::Dim3 grid = launch.grid;
  refuse_unless(module.architecture->has_clusters(), "clusters need sm_90 or later");
  refuse_unless(std::max({shape->x, shape->y, shape->z}) <= 16 && shape->count() - 1 < 16,
                "a cluster must have 1 to 16 blocks");
  refuse_unless(grid.x % shape->x + grid.y % shape->y + grid.z % shape->z == 0,
                "the grid does not divide into clusters");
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
  Module module = load_module(cubin, kernel, memory);
  sass::Listing listing = sass::disassemble(module.code, cubin.arch);
  fit_to_code(kernel, listing, module, memory);
  Program program = decode_program(std::move(listing), module);
  program.name = kernel.name;
  const sass::Findings findings = sass::find_hazards(program.listing, kernel, cubin.arch.sm);
  // The static check does not follow calls into other sections.
  program.scoreboard_proven =
      module.code.size() == kernel.code.size() && findings.hazards.empty() && findings.gaps.empty();
  for (const sass::Hazard& hazard : findings.hazards)
    if (hazard.kind == sass::HazardKind::short_stall)
      program.facts[hazard.place.offset / sass::instruction_bytes].short_stalls.push_back(
          {hazard.cause->offset / sass::instruction_bytes, hazard.message});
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
  const Architecture& architecture = *module.architecture;
  const u64 threads = (block.count() + 31) / 32 * 32;
  const u64 registers = std::max(module.allotted_registers, 8U) * threads;
  refuse_unless(
      registers <= register_file,
      fmt::format("a block needs {} registers, and may have {}", registers, register_file));
  const u64 shared = shared_bytes_needed(module, launch.shared_bytes);
  refuse_unless(shared <= architecture.max_shared_bytes,
                fmt::format("a block needs {} bytes of shared memory, and sm_{} has {}", shared,
                            architecture.sm, architecture.max_shared_bytes));
  check_cluster(module, launch);
  if (!module.syncs_grid) return;
  const u64 resident =
      architecture.multiprocessors * std::min<u64>({32, 2048 / threads, register_file / registers,
                                                    architecture.max_shared_bytes / shared});
  refuse_unless(
      grid.count() <= resident,
      fmt::format("grid.sync() needs all {} blocks at once, and the largest sm_{} holds {}",
                  grid.count(), architecture.sm, resident));
}

bool syncs_grid(Arch arch, const cubin::Kernel& kernel) {
  const Architecture* architecture = find_architecture(arch.sm);
  const auto has = [&](u64 opcode) {
    for (std::size_t i = 0; i < kernel.code.size() / sass::instruction_bytes; ++i)
      if (sass::word_at(kernel.code, i).bits(0, 12) == opcode) return true;
    return false;
  };
  // Most kernels are told apart without nvdisasm.
  constexpr u64 trap = 0x95c, fence = 0x992;
  return architecture != nullptr && has(trap) && has(fence) &&
         reads_constant(sass::disassemble(kernel.code, arch), architecture->at.grid_barrier);
}

}  // namespace workbench::emu
