#include "suite/costs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "artifact/costs.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "emu/meter.hpp"
#include "suite/copy_ceiling.hpp"
#include "suite/plan.hpp"

namespace workbench::suite {
namespace {

using artifact::Costs;
using workload::Case;

// In warp instructions, and not in seconds, so that every machine takes the same sample.
constexpr u64 sample_budget = 20'000'000;

// The launch and workspaces are left out: they are the kernel's way of solving the problem.
std::string problem_of(const Case& which, const verify::Subject& subject) {
  Hasher hasher;
  hasher.add(std::to_string(which.seed));
  for (const workload::Buffer& buffer : which.buffers)
    if (buffer.role != workload::Role::scratch) hasher.add(std::to_string(buffer.size_bytes()));
  const std::vector<u64> nowhere(which.buffers.size());
  for (const workload::Launch& launch : subject.launches)
    for (const Bytes& value : verify::argument_bytes(launch, nowhere)) hasher.add(value);
  return hasher.hex();
}

// Without lines, each instruction that touches memory stands for itself.
artifact::SourceLine place_of(const emu::InstructionCosts& instruction,
                              const toolchain::LineTable& lines) {
  if (const auto line = lines.at(instruction.offset)) return {line->file, line->number, line->text};
  const WorkCounts& counts = instruction.counts;
  const bool only_computes = counts == WorkCounts{.warp_instructions = counts.warp_instructions,
                                                  .thread_instructions = counts.thread_instructions,
                                                  .flops = counts.flops};
  if (only_computes) return {};
  return {.text = fmt::format("{:#06x} {}", instruction.offset, instruction.text)};
}

Costs gather(const std::vector<emu::LaunchCosts>& launches, const verify::Subject& subject,
             const Compilation& compilation) {
  Costs costs;
  std::map<std::tuple<std::string, u32, std::string>, WorkCounts> by_line;
  u64 longest = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const emu::LaunchCosts& launch = launches[i];
    const toolchain::LineTable lines = compilation.lines_of(subject.programs[i]);
    const u64 before = costs.total.warp_instructions;
    for (const emu::InstructionCosts& instruction : launch.instructions) {
      const auto [file, line, text] = place_of(instruction, lines);
      by_line[{file, line, text}] += instruction.counts;
      costs.total += instruction.counts;
      costs.pipes[std::string(instruction.pipe)] += instruction.counts.warp_instructions;
    }
    if (const u64 own = costs.total.warp_instructions - before; own > longest) {
      longest = own;
      costs.occupancy = launch.occupancy;
    }
    costs.blocks += launch.blocks;
    costs.blocks_counted += launch.blocks_counted;
    costs.margin += launch.margin;
    costs.distinct_bytes += launch.distinct_bytes;
    costs.depends_on_order |= launch.depends_on_order;
  }
  for (const auto& [place, counts] : by_line) {
    const auto& [file, line, text] = place;
    costs.lines.push_back({{file, line, text}, counts});
  }
  return costs;
}

// Throws a Fault, or an Error where there is no nvdisasm.
Costs count(const Case& which, const workload::Inputs& inputs, const verify::Subject& subject,
            const Compilation& compilation, double timeout_s) {
  emu::Meter meter(sample_budget);
  const auto emulator = emu::open_device({.meter = &meter});
  verify::DeviceBuffers(*emulator, which, device::Guard::checked, timeout_s).run(subject, inputs);
  Costs costs = gather(meter.launches(), subject, compilation);
  costs.problem = problem_of(which, subject);
  return costs;
}

artifact::Rates rates_of(const Costs& costs, double time_us, const device::Info& gpu) {
  const double lanes = gpu.arch && gpu.arch->sm <= 80 ? 64 : 128;
  return {.gb_per_s = static_cast<double>(costs.distinct_bytes) / time_us / 1e3,
          .gflop_per_s = static_cast<double>(costs.total.flops) / time_us / 1e3,
          .peak_f32_gflop_per_s = 2 * lanes * gpu.multiprocessors * gpu.sm_clock_mhz / 1e3};
}

}  // namespace

void add_costs(Job& job, const Case& which, const workload::Inputs& inputs, Devices& devices,
               const Settings& settings) {
  artifact::Record& record = job.record;
  const verify::Sides sides = sides_of(job, which);
  const bool has_baseline = sides.baseline && record.baseline && record.baseline_error.empty();
  std::array<std::optional<Costs>, 2> counted;
  std::array<std::string, 2> why_not;
  parallel_for(has_baseline ? 2 : 1, [&](std::size_t i) {
    try {
      counted.at(i) = count(which, inputs, i == 0 ? sides.candidate : *sides.baseline,
                            job.compilations.at(i), std::max(settings.timeout_s, 60.0));
    } catch (const device::Fault& fault) {
      why_not.at(i) = fmt::format("on the emulator, {}", fault.what());
    } catch (const Error& error) {
      why_not.at(i) = error.what();
    }
  });
  for (const std::size_t i : {0, 1}) {
    if (!why_not.at(i).empty())
      record.notes.push_back(
          fmt::format("no costs{}: {}", i == 0 ? "" : " for the baseline", why_not.at(i)));
    std::optional<Costs>& costs = counted.at(i);
    if (!costs) continue;
    artifact::Side& side = i == 0 ? *record.candidate : *record.baseline;
    if (side.timing) {
      const Devices::Lease lease = devices.lease(job.arch);
      costs->rates = rates_of(*costs, side.timing->median_us, lease.device->info());
      costs->rates->copy_gb_per_s =
          measure_copy_ceiling(*lease.device, costs->distinct_bytes, settings).value_or(0);
    }
    side.costs = std::make_shared<Costs>(std::move(*costs));
  }
}

}  // namespace workbench::suite
