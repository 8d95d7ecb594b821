#include "emu/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "emu/allotment.hpp"
#include "emu/device_names.hpp"
#include "emu/grid.hpp"
#include "emu/meter.hpp"
#include "emu/occupancy.hpp"
#include "sass/hazards.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

u64 volume(const cubin::Shape& shape) { return u64{shape[0]} * shape[1] * shape[2]; }

std::optional<std::string> fault_of_cluster(const Module& module, const device::Launch& launch) {
  const std::optional<device::Dim3> shape = cluster_shape_of(module, launch);
  if (!shape) return std::nullopt;
  const device::Dim3 grid = launch.grid;
  if (!module.architecture->has_clusters()) return "clusters need sm_90 or later";
  if (std::max({shape->x, shape->y, shape->z}) > 16 || shape->count() - 1 >= 16)
    return "a cluster must have 1 to 16 blocks";
  if (grid.x % shape->x + grid.y % shape->y + grid.z % shape->z != 0)
    return "the grid does not divide into clusters";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> cannot_emulate(Arch arch) {
  if (find_architecture(arch.sm) != nullptr) return std::nullopt;
  return fmt::format("the emulator lacks {}; it has {}", arch.name(), architecture_names());
}

LoadedKernel load_kernel(const cubin::Cubin& cubin, const cubin::Kernel& kernel,
                         GlobalMemory& memory, const Variables* shared) {
  if (const auto reason = cannot_emulate(cubin.arch))
    throw Fault(Fault::Kind::unsupported, *reason);
  Module module = load_module(cubin, kernel, memory, shared);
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

std::optional<Excess> find_excess(const LoadedKernel& kernel, const device::Launch& launch) {
  const device::Dim3 block = launch.block, grid = launch.grid;
  if (std::max(block.x, block.y) > 1024 || block.z > 64 || block.count() - 1 >= 1024)
    return {{Limit::shape, "a block must have 1 to 1024 threads, and at most 64 in z"}};
  if (grid.x >= 1U << 31 || std::max(grid.y, grid.z) > 65535 || grid.count() == 0)
    return {
        {Limit::shape, "a grid must have 1 to 2147483647 blocks in x, and 1 to 65535 in y and z"}};
  if (const auto& shape = kernel.required_block;
      shape && *shape != cubin::Shape{block.x, block.y, block.z})
    return {{Limit::threads, fmt::format("the kernel requires blocks of {},{},{} threads",
                                         (*shape)[0], (*shape)[1], (*shape)[2])}};
  if (const auto& shape = kernel.max_threads; shape && block.count() > volume(*shape))
    return {{Limit::threads,
             fmt::format("the kernel allows at most {} threads a block", volume(*shape))}};

  const Module& module = kernel.module;
  const Architecture& architecture = *module.architecture;
  // Each quarter of the register file must hold its share of the warps.
  const u64 threads = (block.count() + 127) / 128 * 128;
  const u64 registers = std::max(module.allotted_registers, 8U) * threads;
  if (registers > register_file)
    return {{Limit::registers,
             fmt::format("a block needs {} registers, and may have {}", registers, register_file)}};
  const u64 shared = shared_bytes_needed(module, launch.shared_bytes);
  if (shared > architecture.max_shared_bytes)
    return {{Limit::shared_memory,
             fmt::format("a block needs {} bytes of shared memory, and sm_{} has {}", shared,
                         architecture.sm, architecture.max_shared_bytes)}};
  if (auto fault = fault_of_cluster(module, launch)) return {{Limit::cluster, std::move(*fault)}};
  if (module.is_of_program ? !launch.is_cooperative : !module.syncs_grid) return std::nullopt;
  const u64 resident = u64{architecture.multiprocessors} * occupancy_of(module, launch).blocks;
  if (grid.count() <= resident) return std::nullopt;
  return {{Limit::residency,
           fmt::format("grid.sync() needs all {} blocks at once, and the largest sm_{} holds {}",
                       grid.count(), architecture.sm, resident)}};
}

void check_launch(const LoadedKernel& kernel, const device::Launch& launch) {
  if (const auto excess = find_excess(kernel, launch))
    throw Fault(Fault::Kind::refused, excess->reason);
}

void run_launch(const LoadedKernel& kernel, const device::Launch& launch, GlobalMemory& memory,
                const Options& options, double deadline_s, device::Remarks* remarks) {
  std::optional<Remarker> remarker;
  GlobalShadow shadow;
  const Grid grid(
      kernel.module, kernel.program, launch, memory, options,
      remarks != nullptr ? Observers{&remarker.emplace(*remarks), &shadow} : Observers{});
  const u64 executed = run_grid(grid, deadline_s);
  if (remarks != nullptr && shadow.is_full()) remarks->search = device::Remarks::Search::partial;
  if (options.on_launch) options.on_launch(executed);
}

void meter_launch(const LoadedKernel& kernel, const device::Launch& launch, GlobalMemory& memory,
                  const Options& options, double deadline_s, bool may_sample) {
  // Whether it is right is for other runs to say.
  device::Remarks ignored{.goes_on = true};
  Remarker remarker(ignored);
  const Grid grid(kernel.module, kernel.program, launch, memory, options, {.remarker = &remarker});
  Meter& meter = *options.meter;
  meter.start(grid);
  run_sample(grid, may_sample ? meter.budget() : ~u64{0}, deadline_s);
  meter.finish(grid, occupancy_of(kernel.module, launch));
}

std::optional<device::Buffer> locate_variable(const Variables& variables,
                                              const cubin::Variable& variable) {
  if (variable.constant_offset)
    return device::Buffer{variables.constants + *variable.constant_offset, variable.size};
  const auto placed = variables.addresses.find(variable.symbol);
  if (placed == variables.addresses.end()) return std::nullopt;
  return device::Buffer{placed->second, variable.size};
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
