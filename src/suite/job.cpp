#include "suite/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"
#include "suite/plan.hpp"
#include "toolchain/ptx_text.hpp"

namespace workbench::suite {
namespace {

using artifact::Verdict;
using workload::Manifest;
using toolchain::Source;

// One source, through one toolchain.
struct Compilation {
  const toolchain::Toolchain* toolchain = nullptr;
  const Source* source = nullptr;
  Arch arch;
  double timeout_s = 0;
  std::shared_ptr<const Module> module;

  std::shared_ptr<const Module> build(const std::string& entry) const {
    Source wanted = *source;
    wanted.entry = entry;
    return std::make_shared<Module>(toolchain->build(wanted, arch, timeout_s), source->name);
  }

  const std::vector<std::string>& entries() const { return module->build.entries; }

  // An assembler that makes a cubin for each kernel has so far been asked for only one.
  std::shared_ptr<const Module> module_for(const std::string& entry) const {
    return module->find(entry) == nullptr && entries().size() > 1 ? build(entry) : module;
  }

  // Sets `error` where there is no such program.
  std::optional<Program> program(const std::string& entry, std::string& error) const {
    const auto holder = module_for(entry);
    if (const cubin::Kernel* kernel = holder->find(entry)) return Program{holder, kernel};
    error = holder->build.error;
    if (error.empty())
      error = fmt::format("{} wrote a cubin without '{}'", toolchain->name(), entry);
    return std::nullopt;
  }
};

std::vector<std::string> short_names(const std::vector<std::string>& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(cubin::short_name(entry));
  return names;
}

// Those of the entries that `wanted` names most exactly.
std::vector<std::string> entries_named(const std::vector<std::string>& entries,
                                       const std::string& wanted) {
  if (std::ranges::count(entries, wanted) > 0) return {wanted};
  std::vector<std::string> exact, loose;
  for (const auto& entry : entries) {
    if (cubin::short_name(entry) == wanted) exact.push_back(entry);
    if (cubin::is_named(entry, wanted)) loose.push_back(entry);
  }
  return exact.empty() ? loose : exact;
}

std::string resolve_entry(const Compilation& compilation, const std::string& wanted) {
  const auto matches = entries_named(compilation.entries(), wanted);
  if (matches.size() == 1) return matches[0];
  std::vector<std::string> choices = short_names(compilation.entries());
  if (matches.empty())
    throw Error(compilation.source->name, fmt::format("there is no kernel '{}'", wanted),
                fmt::format("{}it has {}", did_you_mean(wanted, choices), join(choices, ", ")));
  choices.clear();
  for (const auto& match : matches) choices.push_back(cubin::demangle(match));
  throw Error(compilation.source->name,
              fmt::format("'{}' names {} kernels", wanted, matches.size()),
              "choose one of: " + join(choices, "; "));
}

std::vector<std::string> wanted_entries(const Manifest& manifest, const Compilation& candidate,
                                        const Settings& settings) {
  const auto& entries = candidate.entries();
  if (entries.empty()) return {manifest.entry};
  if (!manifest.entry.empty()) return {resolve_entry(candidate, manifest.entry)};
  if (entries.size() > 1 && (manifest.arguments || !settings.baseline.entry.empty()))
    throw Error(manifest.source.name, fmt::format("it has {} kernels", entries.size()),
                "name one as the entry: " + join(short_names(entries), ", "));
  return entries;
}

void add_baseline(Job& job, const Compilation& baseline, const Settings& settings, bool is_alone) {
  const auto& entries = baseline.entries();
  artifact::Record& record = job.record;
  std::vector<std::string> matches = {record.entry};
  if (!entries.empty() && !settings.baseline.entry.empty()) {
    matches = {resolve_entry(baseline, settings.baseline.entry)};
  } else if (!entries.empty() && std::ranges::count(entries, record.entry) == 0) {
    matches = is_alone && entries.size() == 1
                  ? entries
                  : entries_named(entries, cubin::short_name(record.entry));
  }
  if (matches.size() == 1)
    job.baseline = baseline.program(matches[0], record.baseline_error);
  else
    record.baseline_error =
        fmt::format("no single kernel in {} has this name; choose one with --baseline-entry",
                    baseline.source->name);
  if (job.baseline) record.baseline = measure(*job.baseline, *baseline.source);
  if (settings.baseline.source) record.baseline_source = baseline.source->name;
}

Json describe_stages(const toolchain::Build& build) {
  Json stages = Json::array();
  for (const auto& [name, ok, duration_ms] : build.stages)
    stages.push(Json::object(
        {{"name", name}, {"status", ok ? "PASS" : "FAIL"}, {"duration_ms", duration_ms}}));
  return stages;
}

Job start_job(const Manifest& manifest, Arch arch) {
  return {.manifest = &manifest,
          .arch = arch,
          .record = {.kernel = manifest.name,
                     .display = manifest.description.empty() ? manifest.name : manifest.description,
                     .source = manifest.source.name,
                     .arch = arch.name()}};
}

// A file of helpers, as folders have them, is no failure of the toolchain.
bool defines_no_kernel(const Compilation& compilation) {
  const Source& source = *compilation.source;
  return compilation.module->build.error.ends_with("wrote no kernel") &&
         !contains(source.content, source.kind == Source::Kind::ptx ? ".entry" : "__global__");
}

std::vector<Job> jobs_of(const Manifest& manifest, const Compilation& candidate,
                         const Compilation* baseline, const Settings& settings) {
  if (!candidate.module) {
    Job job = start_job(manifest, candidate.arch);
    job.record.reason = fmt::format("it needs sm_{} or later", manifest.min_sm);
    return {job};
  }
  if (defines_no_kernel(candidate)) {
    Job job = start_job(manifest, candidate.arch);
    job.record.reason = "the file defines no kernel";
    return {job};
  }
  std::vector<Job> jobs;
  const auto entries = wanted_entries(manifest, candidate, settings);
  for (const auto& entry : entries) {
    Job& job = jobs.emplace_back(start_job(manifest, candidate.arch));
    artifact::Record& record = job.record;
    record.entry = entry;
    if (candidate.entries().size() > 1 && manifest.name == fs::path(manifest.source.name).stem() &&
        !manifest.has_reference())
      record.kernel = cubin::short_name(entry);
    if (manifest.description.empty() && !entry.empty()) record.display = cubin::demangle(entry);
    job.candidate = candidate.program(entry, record.reason);
    if (job.candidate)
      record.candidate = measure(*job.candidate, manifest.source);
    else
      record.verdict = Verdict::build_fail;
    const auto module = job.candidate ? job.candidate->module : candidate.module_for(entry);
    record.extra.set("stages", describe_stages(module->build));
    if (baseline != nullptr) add_baseline(job, *baseline, settings, entries.size() == 1);
  }
  return jobs;
}

// Trends go by name, so two kernels of one run must not share one.
void make_names_distinct(std::vector<Job>& jobs) {
  const auto rename_repeats = [&](const auto& new_name) {
    std::map<std::string, int> uses;
    for (const auto& job : jobs) ++uses[job.record.kernel];
    for (auto& job : jobs)
      if (uses[job.record.kernel] > 1) job.record.kernel = new_name(job);
  };
  const auto file_and = [](const Job& job, const std::string& name) {
    return fmt::format("{}:{}", job.record.source, name);
  };
  rename_repeats([&](const Job& job) { return file_and(job, job.record.kernel); });
  rename_repeats([&](const Job& job) { return file_and(job, cubin::demangle(job.record.entry)); });
  rename_repeats([](const Job& job) { return job.manifest->place; });
}

}  // namespace

Toolchains::Toolchains(const Settings& settings)
    : candidate(toolchain::make_toolchain(settings.toolchain)) {
  if (!settings.has_baseline()) return;
  const bool is_same = settings.compare.empty() || settings.compare == settings.toolchain;
  baseline = is_same ? candidate : toolchain::make_toolchain(settings.compare);
}

Arch choose_arch(const Source& source, const Toolchains& toolchains, const Settings& settings,
                 Devices& devices) {
  if (settings.arch) return *settings.arch;
  const Source& other = settings.baseline.source ? *settings.baseline.source : source;
  for (const Source* each : {&source, &other})
    if (each->kind == Source::Kind::cubin)
      if (const auto own = toolchain::required_arch(*each)) return *own;
  for (const auto& each : {toolchains.candidate, toolchains.baseline})
    if (each && each->only_target()) return *each->only_target();
  for (const Source* each : {&source, &other})
    if (const auto special = toolchain::required_arch(*each)) return *special;

  Arch arch = devices.gpu_arch().value_or(Arch{90});
  for (const Source* each : {&source, &other})
    if (each->kind == Source::Kind::ptx)
      arch.sm = std::max(arch.sm, toolchain::ptx_target(each->content).value_or(arch).sm);
  return arch;
}

std::vector<Job> build_jobs(const std::vector<Manifest>& manifests, const Toolchains& toolchains,
                            const Settings& settings, Devices& devices) {
  // The last of a manifest's sides to be built turns them into jobs.
  struct Work {
    std::array<Compilation, 2> sides;
    std::atomic<std::size_t> sides_built = 0;
    std::vector<Job> jobs;
  };
  std::vector<Work> works(manifests.size());
  const std::size_t sides = toolchains.baseline ? 2 : 1;
  std::atomic<std::size_t> done = 0;

  const auto build_side = [&](std::size_t index) {
    const Manifest& manifest = manifests[index / sides];
    Work& work = works[index / sides];
    const bool is_baseline = index % sides == 1;
    const bool has_own_source = is_baseline && settings.baseline.source;
    Compilation& side = work.sides[index % sides];
    side = {(is_baseline ? toolchains.baseline : toolchains.candidate).get(),
            has_own_source ? &*settings.baseline.source : &manifest.source,
            choose_arch(manifest.source, toolchains, settings, devices), settings.build_timeout_s};
    const bool has_own_entry = is_baseline && is_edit(settings);
    if (side.arch.sm >= manifest.min_sm)
      side.module = side.build(has_own_entry ? settings.baseline.entry : manifest.entry);
    // A file of templates has no kernel until an instance is named.
    if (side.module && has_own_entry && settings.baseline.entry.empty() && side.entries().empty())
      side.module = side.build(manifest.entry);
    if (++work.sides_built < sides) return;
    work.jobs = jobs_of(manifest, work.sides[0], sides == 2 ? &work.sides[1] : nullptr, settings);
    if (settings.on_progress)
      settings.on_progress(fmt::format("built {}/{}  {}", ++done, manifests.size(), manifest.name));
  };
  try {
    parallel_for(manifests.size() * sides, build_side);
  } catch (const Interrupted&) {
    // The caller sees the flag, and keeps what has finished.
  }

  std::vector<Job> jobs;
  for (auto& work : works) std::ranges::move(work.jobs, std::back_inserter(jobs));
  make_names_distinct(jobs);
  return jobs;
}

}  // namespace workbench::suite
