#include "suite/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"
#include "cubin/notes.hpp"
#include "ptx/text.hpp"

namespace workbench::suite {
namespace {

using toolchain::Source;
using workload::Manifest;

constexpr std::string_view no_ptx = "the capture holds no PTX to build it from";

std::vector<std::string> wanted_entries(const Manifest& manifest, const Compilation& candidate,
                                        const Settings& settings) {
  const auto& entries = candidate.entries();
  if (entries.empty()) return {manifest.entry};
  if (!manifest.entry.empty()) return {candidate.resolve_entry(manifest.entry)};
  if (manifest.recording && entries.size() > 1)
    if (auto same = entries_named(entries, cubin::short_name(manifest.recording->entry));
        same.size() == 1)
      return same;
  if (entries.size() > 1 && (manifest.has_arguments() || !settings.baseline.entry.empty()))
    throw Error(manifest.source.name, fmt::format("it has {} kernels", entries.size()),
                "name one as the entry: " + join(short_names(entries), ", "));
  return entries;
}

// Whether each __global__ stands in a declaration that has `template <`.
bool has_only_templates(std::string_view text) {
  constexpr std::string_view keyword = "template";
  for (auto at = text.find("__global__"); at != text.npos; at = text.find("__global__", at + 1)) {
    const std::size_t start = text.find_last_of(";{}", at) + 1;
    const std::string_view head = text.substr(start, at - start);
    const auto found = head.rfind(keyword);
    if (found == head.npos || !trim(head.substr(found + keyword.size())).starts_with('<'))
      return false;
  }
  return true;
}

void add_baseline(Job& job, const Compilation& baseline, const Settings& settings, bool is_alone) {
  const auto& entries = baseline.entries();
  artifact::Record& record = job.record;
  std::vector<std::string> matches = {record.entry};
  if (!entries.empty() && !settings.baseline.entry.empty()) {
    matches = {baseline.resolve_entry(settings.baseline.entry)};
  } else if (!entries.empty() && baseline.module->find(record.entry) == nullptr &&
             std::ranges::count(entries, record.entry) == 0) {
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
  if (job.baseline) record.baseline = measure(*job.baseline);
  if (const std::string& note = baseline.module->build.note; !note.empty())
    record.notes.push_back("for the baseline, " + note);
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

Job job_not_run(const Manifest& manifest, Arch arch, std::string reason) {
  Job job = start_job(manifest, arch);
  record_decision(verify::decide({verify::Kind::not_run, std::move(reason)}), job.record);
  return job;
}

// A manifest has its own name. A bare source is named after its kernel too, since many are new.cu.
void set_names(artifact::Record& record, const Manifest& manifest, bool is_one_of_many) {
  const std::string kernel = cubin::short_name(record.entry);
  record.kernel = manifest.name;
  if (record.entry.empty() || manifest.has_reference() ||
      manifest.name != fs::path(manifest.source.name).stem())
    return;
  if (is_one_of_many) record.kernel = kernel;
  if (manifest.is_bare_file && kernel != manifest.name)
    record.full_name = fmt::format("{}:{}", manifest.name, kernel);
}

std::vector<Job> jobs_of(const Manifest& manifest, const Compilation& candidate,
                         const Compilation* baseline, const Settings& settings) {
  if (!candidate.module)
    return {job_not_run(manifest, candidate.arch,
                        manifest.recording ? std::string(no_ptx)
                        : manifest.only_arch
                            ? "it needs " + manifest.only_arch->name()
                            : fmt::format("it needs sm_{} or later", manifest.min_sm))};
  // A file of helpers, as folders have them, is no failure of the toolchain.
  const toolchain::Build& build = candidate.module->build;
  const bool declares_kernel = contains(candidate.source->content, "__global__");
  const bool is_bystander = manifest.is_bare_file && manifest.entry.empty() &&
                            has_only_templates(candidate.source->content);
  if (build.has_no_kernel && candidate.entries().empty() && (!declares_kernel || is_bystander))
    return {job_not_run(manifest, candidate.arch,
                        declares_kernel ? build.error : "the file defines no kernel")};
  std::vector<Job> jobs;
  const auto entries = wanted_entries(manifest, candidate, settings);
  for (const auto& entry : entries) {
    if (!jobs.empty()) throw_if_interrupted();
    Job& job = jobs.emplace_back(start_job(manifest, candidate.arch));
    artifact::Record& record = job.record;
    record.entry = entry;
    set_names(record, manifest, candidate.entries().size() > 1);
    if (manifest.description.empty() && !entry.empty()) record.display = cubin::demangle(entry);
    job.compilations = {candidate, baseline != nullptr ? *baseline : Compilation{}};
    std::string error;
    job.candidate = candidate.program(entry, error);
    const auto module = job.candidate ? job.candidate->module : candidate.module_for(entry);
    if (job.candidate) {
      record.candidate = measure(*job.candidate);
    } else if (module->build.could_not_run) {
      record_decision(verify::decide({verify::Kind::not_run, error}), record);
      job.could_not_build = true;
    } else {
      record_decision(verify::decide({verify::Kind::build, error}), record);
      candidate.locate_build_error(*record.finding, *module);
    }
    if (!module->build.note.empty()) record.notes.push_back(module->build.note);
    record.extra.set("stages", describe_stages(module->build));
    if (baseline != nullptr && !baseline->module)
      record.baseline_error = no_ptx;
    else if (baseline != nullptr)
      add_baseline(job, *baseline, settings, entries.size() == 1);
  }
  return jobs;
}

}  // namespace

Toolchains::Toolchains(const Settings& settings)
    : candidate(toolchain::make_toolchain(settings.toolchain)) {
  if (!settings.has_baseline()) return;
  if (settings.compares_with_interpreter)
    throw Error("--compare interpreter", "the interpreter runs the candidate's own PTX and launch",
                "leave it out to compare with a baseline, or leave the baseline out");
  const bool is_same = settings.compare.empty() || settings.compare == settings.toolchain;
  baseline = is_same ? candidate : toolchain::make_toolchain(settings.compare);
}

std::vector<std::string> Toolchains::cuda_releases(std::span<const Manifest> manifests,
                                                   const Source* baseline_source) const {
  std::set<std::string> releases;
  const auto add = [&](const toolchain::Toolchain& chain, const Source* source) {
    if (source == nullptr || source->kind != Source::Kind::cubin) {
      releases.insert(chain.cuda_release());
    } else if (const u32 version = cubin::toolkit_version(
                   cubin::parse_cubin_elf({source->name, bytes_of(source->content)}))) {
      releases.insert(fmt::format("{}.{}", version / 10, version % 10));
    }
  };
  for (std::size_t i = 0; i < std::max<std::size_t>(manifests.size(), 1); ++i) {
    const Source* source = manifests.empty() ? nullptr : &manifests[i].source;
    add(*candidate, source);
    if (baseline) add(*baseline, baseline_source != nullptr ? baseline_source : source);
  }
  return {releases.begin(), releases.end()};
}

Arch choose_arch(const Source& source, const Toolchains& toolchains, const Settings& settings,
                 Devices& devices, int min_sm) {
  if (settings.arch) return *settings.arch;
  const Source& other = settings.baseline.source ? *settings.baseline.source : source;
  for (const Source* each : {&source, &other})
    if (each->kind == Source::Kind::cubin)
      if (const auto own = toolchain::required_arch(*each)) return *own;
  for (const auto& each : {toolchains.candidate, toolchains.baseline})
    if (each && each->only_target()) return *each->only_target();
  for (const Source* each : {&source, &other})
    if (const auto special = toolchain::required_arch(*each)) return *special;

  int target_sm = 0;
  for (const Source* each : {&source, &other})
    if (each->kind == Source::Kind::ptx)
      target_sm = std::max(target_sm, ptx::target_of(each->content).value_or(Arch{}).sm);
  constexpr int emulated_sm = 90;
  int sm = devices.gpu_arch().value_or(Arch{emulated_sm}).sm;
  if (sm < std::max(target_sm, min_sm) && devices.may_emulate()) sm = std::max(sm, emulated_sm);
  return {std::max(sm, target_sm)};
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
            choose_arch(manifest.source, toolchains, settings, devices, manifest.min_sm),
            settings.build_timeout_s};
    const bool is_rebuilt = is_baseline ? !settings.compare.empty() : settings.rebuilds_captures;
    if (manifest.recording && is_rebuilt &&
        side.source->path == manifest.recording->folder / manifest.recording->cubin)
      side.source = manifest.recorded_ptx ? &*manifest.recorded_ptx : nullptr;
    const bool has_own_entry = is_baseline && settings.is_edit();
    if (manifest.only_arch && side.arch.sm == manifest.min_sm) side.arch = *manifest.only_arch;
    if (side.source != nullptr && side.arch.sm >= manifest.min_sm &&
        side.arch == manifest.only_arch.value_or(side.arch))
      side.build(has_own_entry ? settings.baseline.entry : manifest.entry);
    // A file of templates has no kernel until an instance is named.
    if (side.module && has_own_entry && settings.baseline.entry.empty() && side.entries().empty())
      side.build(manifest.entry);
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
  for (std::size_t i = 0; i < works.size(); ++i)
    for (Job& job : works[i].jobs) {
      job.origin = {i, job.record.kernel, job.record.full_name, manifests[i].place};
      jobs.push_back(std::move(job));
    }
  std::vector<std::pair<const artifact::Origin*, artifact::Record*>> records;
  for (Job& job : jobs) records.emplace_back(&job.origin, &job.record);
  make_names_distinct(records);
  return jobs;
}

void make_names_distinct(
    const std::vector<std::pair<const artifact::Origin*, artifact::Record*>>& records) {
  for (const auto& [origin, record] : records) {
    record->kernel = origin->kernel;
    record->full_name = origin->full_name;
  }
  const auto rename_repeats = [&](const auto& new_name) {
    std::map<std::string, int> uses;
    for (const auto& [origin, record] : records) ++uses[record->kernel];
    for (const auto& [origin, record] : records)
      if (uses[record->kernel] > 1) {
        record->kernel = new_name(*record, origin->place);
        if (record->kernel != record->full_name) record->full_name.clear();
      }
  };
  rename_repeats(
      [](const auto& record, const auto&) { return record.source + ":" + record.kernel; });
  rename_repeats([](const auto& record, const auto&) {
    return record.source + ":" + cubin::demangle(record.entry);
  });
  rename_repeats([](const auto&, const auto& place) { return place; });
}

}  // namespace workbench::suite
