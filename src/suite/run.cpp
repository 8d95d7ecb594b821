#include "suite/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "sass/disassembly.hpp"
#include "suite/captured.hpp"
#include "suite/check.hpp"
#include "suite/hidden_names.hpp"
#include "suite/plan.hpp"
#include "suite/saved_code.hpp"
#include "suite/speed.hpp"
#include "toolchain/stack.hpp"
#include "workload/capture_store.hpp"

namespace workbench::suite {
namespace {

using artifact::Record;
using artifact::Verdict;
// The cases that the user gave, for a job that has yet to be run.
using Waiting = std::optional<std::vector<workload::Case>>;

Waiting prepare(Job& job, const Settings& settings, Devices& devices) {
  if (!job.candidate) return std::nullopt;
  const auto why_not = why_not_run(job.arch, settings, devices);
  // Given arguments are checked even where nothing will run.
  Waiting given =
      why_not && !job.manifest->has_arguments() ? Waiting() : checked_cases(job, settings);
  if (job.candidate && why_not)
    record_decision(verify::decide({verify::Kind::not_run, *why_not}), job.record);
  return job.candidate && !why_not ? given : std::nullopt;
}

// Takes out of `waiting` each job that it finishes.
void check_jobs(std::vector<Job>& jobs, std::vector<Waiting>& waiting, Devices& devices,
                const Settings& settings, Result& result) {
  std::mutex mutex;
  std::size_t done = 0;
  const auto check = [&](std::size_t i) {
    if (!waiting[i]) return;
    Json device;
    bool is_bad = false;
    try {
      device = check_job(jobs[i], std::move(*waiting[i]), devices, settings,
                         static_cast<u32>(result.kernels));
    } catch (const Error& error) {
      if (result.kernels == 1) throw;
      record_decision(verify::decide({verify::Kind::not_run, error.what()}), jobs[i].record);
      is_bad = true;
    }
    waiting[i].reset();

    const std::lock_guard lock(mutex);
    result.had_bad_input |= is_bad;
    if (!device.is_null() && result.run.device["kind"].string() != "gpu")
      result.run.device = device;
    if (settings.on_progress)
      settings.on_progress(
          fmt::format("checked {}/{}  {}", ++done, jobs.size(), jobs[i].record.kernel));
  };
  if (!has_large_capture(jobs)) return parallel_for(jobs.size(), check);
  for (std::size_t i = 0; i < jobs.size(); ++i) check(i);
}

// Files are dealt out, which shares the builds too; but a lone file is built, and its kernels are.
// The jobs may point into `dealt`.
std::vector<Job> build_share(const std::vector<workload::Manifest>& manifests,
                             std::vector<workload::Manifest>& dealt, const Toolchains& toolchains,
                             const Settings& settings, Devices& devices, Result& result) {
  const Shard shard = settings.shard;
  if (shard.count == 1 || manifests.size() == 1) {
    std::vector<Job> jobs = build_jobs(manifests, toolchains, settings, devices);
    result.items = result.kernels = jobs.size();
    for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].origin.item = i;
    std::erase_if(jobs, [&](const Job& job) { return !shard.owns(job.origin.item); });
    return jobs;
  }
  for (std::size_t i = 0; i < manifests.size(); ++i)
    if (shard.owns(i)) dealt.push_back(manifests[i]);
  std::vector<Job> jobs = build_jobs(dealt, toolchains, settings, devices);
  for (Job& job : jobs) job.origin.item = shard.item(job.origin.item);
  result.items = manifests.size();
  result.kernels = jobs.size() + manifests.size() - dealt.size();
  return jobs;
}

// Launches in a row have much of their memory in common, which may be gigabytes to read.
class RecordedInputs {
 public:
  workload::Inputs of(const workload::Recording& recording) {
    const workload::CaptureStore store(recording.folder);
    std::erase_if(latest_, [&](const auto& known) {
      return std::ranges::count(recording.memory, known.first, &workload::RecordedMemory::before) ==
             0;
    });
    workload::Inputs inputs;
    for (const workload::RecordedMemory& memory : recording.memory) {
      device::Content& content = latest_[memory.before];
      if (content.size() != memory.size) content = store.get(memory.before, memory.size);
      inputs.push_back(content);
    }
    return inputs;
  }

 private:
  std::map<std::string, device::Content> latest_;
};

}  // namespace

artifact::Run start_run(const Toolchains& toolchains, const Settings& settings) {
  artifact::Run run{.mode = settings.mode,
                    .repeat = settings.repeat,
                    .seed = settings.seed,
                    .cold = settings.cold};
  const auto describe = [](const toolchain::Toolchain& chain) {
    return artifact::ToolchainInfo{chain.name(), chain.version(), chain.variables()};
  };
  run.toolchain = describe(*toolchains.candidate);
  if (toolchains.baseline) run.compare = describe(*toolchains.baseline);
  run.commits = toolchain::stack_commits();
  for (const auto& [part, commit] : toolchains.candidate->commits()) run.commits.set(part, commit);
  return run;
}

std::optional<std::string> why_not_run(Arch arch, const Settings& settings, Devices& devices) {
  return settings.runs() ? devices.why_not(arch) : "static mode: built, not run";
}

void prefetch_for_emulator(const std::vector<Job>& jobs, Devices& devices) {
  std::map<std::string, std::vector<ByteSpan>> codes;
  for (const auto& job : jobs) {
    if (!job.candidate || devices.uses_gpu_for(job.arch) || devices.why_not(job.arch)) continue;
    for (const auto& program : {job.candidate, job.baseline})
      if (program) codes[program->module->cubin.arch.name()].push_back(program->kernel->code);
  }
  for (const auto& [arch, pieces] : codes) sass::prefetch_disassembly(pieces, parse_arch(arch));
}

Result run_kernels(const std::vector<workload::Manifest>& manifests, const Settings& settings) {
  const DeferInterrupts deferral;
  Devices devices(settings.runs() || !settings.arch ? settings.device : "emu");
  const Toolchains toolchains(settings);
  devices.expect_code_from(toolchains.cuda_releases(
      manifests, settings.baseline.source ? &*settings.baseline.source : nullptr));
  Result result;
  std::vector<workload::Manifest> dealt;
  std::vector<Job> jobs = build_share(manifests, dealt, toolchains, settings, devices, result);

  const double built_s = now_s();
  result.run = start_run(toolchains, settings);
  if (settings.times()) result.why_untimed = devices.why_no_gpu().value_or("");
  result.had_bad_input = std::ranges::any_of(jobs, &Job::could_not_build);
  std::vector<Waiting> waiting(jobs.size(), Waiting(std::in_place));
  for (std::size_t i = 0; i < jobs.size(); ++i)
    if (!jobs[i].candidate) waiting[i].reset();
  if (!settings.code_folder.empty()) save_code(jobs, settings.code_folder, manifests.size() == 1);
  try {
    mark_hidden_names(jobs);
    try {
      check_single_arguments(jobs);
    } catch (const Error&) {
      if (settings.shard.count == 1) throw;
      // The parameter that --arg names may be in another shard's kernel.
      check_single_arguments(build_jobs(manifests, toolchains, settings, devices));
    }
    parallel_for(jobs.size(),
                 [&](std::size_t i) { waiting[i] = prepare(jobs[i], settings, devices); });
    if (settings.runs()) prefetch_for_emulator(jobs, devices);
    check_jobs(jobs, waiting, devices, settings, result);
  } catch (const Interrupted&) {
    // What has finished is kept. In static mode, that is all that was built.
    for (std::size_t i = 0; i < jobs.size() && !settings.runs(); ++i)
      if (waiting[i]) waiting[i] = prepare(jobs[i], settings, devices);
  }
  result.check_ms = (now_s() - built_s) * 1000;
  result.run.partial = interrupted();
  for (std::size_t i = 0; i < jobs.size(); ++i)
    if (!waiting[i]) {
      result.run.records.push_back(std::move(jobs[i].record));
      result.origins.push_back(std::move(jobs[i].origin));
    }
  return result;
}

std::vector<Record> time_captured(const std::vector<workload::Manifest>& launches,
                                  const Settings& settings) {
  Devices devices(settings.device);
  const Toolchains toolchains(settings);
  std::vector<Record> records;
  RecordedInputs inputs;
  try {
    for (Job& job : build_jobs(launches, toolchains, settings, devices)) {
      const workload::Case& which = job.manifest->captured_case.value();
      if (const auto why = devices.why_not_on_gpu(job.arch))
        job.record.notes.push_back(*why);
      else if (job.candidate)
        measure_speed(*devices.lease(job.arch).device, which, inputs.of(*job.manifest->recording),
                      sides_of(job, which), settings, launches.size(), job.record);
      records.push_back(std::move(job.record));
    }
  } catch (const Interrupted&) {
    // The caller sees the flag.
  }
  return records;
}

Conclusion conclude(const Result& result, bool strict) {
  const artifact::Run& run = result.run;
  const auto any = [&](auto predicate) { return std::ranges::any_of(run.records, predicate); };
  if (any([](const Record& record) { return is_failure(record.verdict); }))
    return {Standing::failed};
  if (result.had_bad_input)
    return {Standing::unchecked, "a kernel could not be checked; its reason says why"};

  if (run.mode == "static") {
    if (!any([](const Record& record) { return record.candidate.has_value(); }))
      return {Standing::unchecked, "nothing was built"};
  } else if (!any([](const Record& record) { return record.verdict == Verdict::pass; })) {
    return {Standing::unchecked, "nothing was checked"};
  }
  if (run.compare && !any([](const Record& record) {
        return record.baseline &&
               (record.baseline_error.empty() || record.checked_against == "interpreter");
      }))
    return {Standing::unchecked, "nothing was compared: the baseline failed for every kernel"};
  if (run.mode == "bench" && !any([&](const Record& record) {
        return record.candidate && record.candidate->timing &&
               (!run.compare || (record.baseline && record.baseline->timing));
      }))
    return {Standing::unchecked,
            run.device["kind"].string() == "gpu"
                ? "nothing was timed; the notes say why"
                : "nothing was timed: only a GPU that can run the code gives times" +
                      (result.why_untimed.empty() ? "" : " (" + result.why_untimed + ")")};
  if (strict && any([](const Record& record) {
        return record.verdict != Verdict::pass || !record.baseline_error.empty();
      }))
    return {Standing::failed, "--strict: a kernel was skipped, or its baseline failed"};
  return {};
}

}  // namespace workbench::suite
