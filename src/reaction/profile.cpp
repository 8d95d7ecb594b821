#include "reaction/profile.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "reaction/profiler.hpp"

namespace workbench::reaction {
namespace {

using artifact::Record;

constexpr u64 shortest_horizon = 16;

void require_memory(u32 side, const device::Info& info) {
  const auto require = [&](u64 fields, u64 free_bytes, std::string_view where) {
    const u64 cell_bytes = fields * sizeof(float);
    const double needed = static_cast<double>(cell_bytes) * side * side;
    if (needed <= static_cast<double>(free_bytes)) return;
    throw Error("--side",
                fmt::format("a side of {} needs {:.1f} GiB {}, and {:.1f} GiB are free", side,
                            needed / (1 << 30), where, static_cast<double>(free_bytes) / (1 << 30)),
                fmt::format("the largest side that fits is {:.0f}",
                            std::floor(std::sqrt(free_bytes / cell_bytes))));
  };
  require(4, info.free_bytes, "on the " + info.name);
  // The start, the oracle's pair and a result, each of those twice; the emulator's buffers are here
  // too.
  require(info.kind == "emu" ? 14 : 10, u64{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
          "on the host, for the oracle");
}

Record describe_build(const Entry& entry, const Problem& problem, Arch arch) {
  const Variant& variant = entry.candidate;
  Record record{
      .kernel = fmt::format("reaction_{}_{}", variant.name, problem.side),
      .display = fmt::format("Gray-Scott, {0} x {0}, {1}", problem.side, variant.name),
      .entry = variant.main().generated.entry,
      .source = "(generated)",
      .arch = arch.name(),
      .launch = {"--side", std::to_string(problem.side), "--steps", std::to_string(problem.steps),
                 "--variant", variant.name, "--feed", fmt::format("{}", problem.rates.feed),
                 "--kill", fmt::format("{}", problem.rates.kill)}};
  double compile_ms = 0;
  std::size_t ptx_bytes = 0;
  for (const auto& [steps, kernel] : variant.kernels) {
    compile_ms += kernel.module->build.compile_ms;
    ptx_bytes += kernel.generated.ptx.size();
  }
  record.extra = Json::object({{"profile", "reaction"},
                               {"variant", variant.name},
                               {"side", problem.side},
                               {"steps", problem.steps},
                               {"steps_per_launch", variant.depth()},
                               {"compile_ns", std::llround(compile_ms * 1e6)},
                               {"ptx_bytes", ptx_bytes}});
  if (variant.error().empty()) {
    record.candidate = measure(variant.main().program());
    record.extra.set("regs", record.candidate->regs);
  } else {
    record_decision(verify::decide({verify::Kind::build, variant.error()}), record);
  }
  if (entry.baseline) record.baseline_error = entry.baseline->error();
  if (entry.baseline && record.baseline_error.empty())
    record.baseline = measure(entry.baseline->main().program());
  return record;
}

// Why one of the toolchains is not up to the variant, if so. One may drop what it does not know.
std::string flaw_of(const Entry& entry) {
  const auto flaw_in = [](const Variant& variant) {
    for (const auto& [steps, kernel] : variant.kernels)
      if (!kernel.module->build.borrowed.empty()) return kernel.module->build.borrowed;
    return variant.error();
  };
  const std::string flaw = flaw_in(entry.candidate);
  return flaw.empty() && entry.baseline ? flaw_in(*entry.baseline) : flaw;
}

std::vector<Entry> build_entries(const Request& request, const suite::Toolchains& toolchains,
                                 Arch arch, const suite::Settings& settings) {
  const bool picks_one = request.variant == "auto";
  std::vector<std::string> names = {request.variant};
  if (picks_one) names = variants_by_speed(request.problem);
  if (request.variant == "all") names = {"plain", "vector", "fused"};

  std::vector<Entry> entries;
  std::vector<std::string> passed_over;
  for (const auto& name : names) {
    const auto build = [&](const toolchain::Toolchain& toolchain) {
      return build_variant(name, request.problem, toolchain, arch, settings.build_timeout_s);
    };
    Entry entry{build(*toolchains.candidate)};
    if (toolchains.baseline) entry.baseline = build(*toolchains.baseline);
    entry.record = describe_build(entry, request.problem, arch);
    if (const std::string flaw = flaw_of(entry);
        picks_one && !flaw.empty() && name != names.back()) {
      passed_over.push_back(fmt::format("{} did not build: {}", name, flaw));
      continue;
    }
    entry.record.notes = passed_over;
    entries.push_back(std::move(entry));
    if (picks_one) break;
  }
  return entries;
}

// One horizon serves all: it covers each fused kernel, and the others take any number of steps.
u32 horizon_of(const std::vector<Entry>& entries, u64 steps) {
  const Schedule schedule =
      entries.back().candidate.covering(static_cast<u32>(std::min(steps, shortest_horizon)));
  return std::reduce(schedule.begin(), schedule.end());
}

}  // namespace

suite::Result profile(const Request& request, suite::Settings settings) {
  suite::Devices devices(settings.device);
  const suite::Toolchains toolchains(settings);
  devices.expect_code_from(toolchains.cuda_releases());
  const Arch arch = suite::choose_arch({}, toolchains, settings, devices);
  if (settings.mode == "auto") settings.mode = devices.uses_gpu_for(arch) ? "bench" : "correct";
  const auto why_not = suite::why_not_run(arch, settings, devices);
  const suite::Devices::Lease lease = why_not ? suite::Devices::Lease{} : devices.lease(arch);
  if (!why_not) require_memory(request.problem.side, lease.device->info());
  if (request.problem.side > largest_side)
    throw Error("--side", "the side is too large", fmt::format("the largest is {}", largest_side));

  std::vector<Entry> entries = build_entries(request, toolchains, arch, settings);
  suite::Result result{suite::start_run(toolchains, settings)};
  std::optional<Profiler> profiler;
  try {
    for (auto& entry : entries) {
      if (entry.record.candidate && why_not)
        record_decision(verify::decide({verify::Kind::not_run, *why_not}), entry.record);
      if (entry.record.candidate && !why_not) {
        if (!profiler)
          profiler.emplace(request, settings, *lease.device, arch,
                           horizon_of(entries, request.problem.steps));
        profiler->complete(entry, static_cast<u32>(entries.size()));
        result.run.device = suite::describe(lease.device->info());
      }
      result.run.records.push_back(std::move(entry.record));
    }
  } catch (const Interrupted&) {
    result.run.partial = true;
  }
  return result;
}

}  // namespace workbench::reaction
