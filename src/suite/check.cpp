#include "suite/check.hpp"

#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "infer/relaunch.hpp"
#include "verify/judge.hpp"
#include "suite/plan.hpp"
#include "infer/refit.hpp"
#include "timing/timing.hpp"

namespace workbench::suite {
namespace {

using artifact::Verdict;

// One guess at the call, and how it went.
struct Attempt {
  workload::Trial trial;
  Evidence evidence;
  artifact::Record record;
};

Attempt prepare(const Job& job, const workload::Call& call, const Settings& settings,
                std::optional<workload::Geometry> of_baseline = {}) {
  Attempt attempt{workload::make_trial(*job.manifest, call, settings.seed, settings.timeout_s),
                  {{*job.candidate, call.geometry}},
                  job.record};
  auto& flags = attempt.record.launch = workload::flags_of(call);
  if (!job.baseline) return attempt;

  const auto theirs = of_baseline.value_or(baseline_geometry(job, call.geometry, settings));
  attempt.evidence.baseline = {*job.baseline, theirs};
  if (theirs.grid != call.geometry.grid)
    flags.insert(flags.end(), {"--baseline-grid", workload::format_dim3(theirs.grid)});
  if (theirs.block != call.geometry.block)
    flags.insert(flags.end(), {"--baseline-block", workload::format_dim3(theirs.block)});
  return attempt;
}

// Gives the attempt its verdict. False where the call may be at fault.
bool try_out(Attempt& attempt, const Job& job, device::Device& device, const Settings& settings) {
  Rig rig(device, attempt.trial, device::Guard::checked, settings.timeout_s);
  return judge(rig, attempt.evidence, job.manifest->rules, attempt.record);
}

bool timed_out(const Evidence& evidence) {
  const auto& failure = (evidence.baseline ? evidence.of_baseline : evidence.of_candidate).failure;
  return failure && failure->verdict == Verdict::timeout;
}

// Where no guess works, the first is the one reported.
Attempt first_that_works(Attempt first, const Job& job, const std::vector<workload::Call>& calls,
                         device::Device& device, const Settings& settings) {
  if (try_out(first, job, device, settings)) return first;
  // A guess may be too large to end in time, but each further one would cost the whole wait again.
  for (std::size_t i = timed_out(first.evidence) ? std::max<std::size_t>(calls.size() - 1, 1) : 1;
       i < calls.size(); ++i) {
    Attempt next = prepare(job, calls[i], settings);
    if (try_out(next, job, device, settings)) return next;
    if (timed_out(next.evidence)) break;
  }
  return first;
}

// For a kernel that failed under an inferred launch, which its oracle may not have minded.
Attempt with_fitting_launch(Attempt failed, const Job& job, device::Device& device,
                            const Settings& settings) {
  const auto launches = [&] {
    Rig rig(device, failed.trial, device::Guard::checked, settings.timeout_s);
    return find_fitting_launches(rig, failed.evidence, job, settings);
  }();
  if (launches) {
    Attempt next = prepare(job, {launches->candidate, failed.trial.call.arguments}, settings,
                           launches->baseline);
    try_out(next, job, device, settings);
    const workload::Geometry& first = failed.trial.call.geometry;
    next.record.notes.push_back(
        fmt::format("it depends on the launch: the first guess, --grid {} --block {}, gave {}",
                    workload::format_dim3(first.grid), workload::format_dim3(first.block),
                    name_of(failed.record.verdict)));
    if (next.record.verdict == Verdict::pass) return next;
  }
  failed.record.notes.push_back(fmt::format(
      "if it was written for another call than the inferred one, give --arg, --grid and --block{}",
      job.baseline ? ", and --baseline-grid and --baseline-block where those differ" : ""));
  return failed;
}

// An inferred length fills whole blocks, so an edit that broke the bounds check has passed so far.
Attempt with_bounds_checked(Attempt passed, const Job& job, device::Device& device,
                            const Settings& settings) {
  const auto ragged = workload::with_ragged_length(passed.trial.call);
  if (!ragged) return passed;
  Attempt next = prepare(job, *ragged, settings, passed.evidence.baseline->geometry);
  try_out(next, job, device, settings);
  if (!is_failure(next.record.verdict)) return passed;
  next.record.notes.emplace_back(
      "it matches where the length fills whole blocks; if it is only for those, give each --arg");
  return next;
}

// A guess must neither accuse a kernel that is right, nor spare one that is wrong.
Attempt settle(Attempt attempt, const Job& job, device::Device& device, const Settings& settings) {
  const bool compares_edit = job.baseline && is_edit(settings);
  if (attempt.record.inferred && is_failure(attempt.record.verdict) &&
      (compares_edit || attempt.trial.expected))
    attempt = with_fitting_launch(std::move(attempt), job, device, settings);
  if (compares_edit && !job.manifest->arguments && attempt.record.verdict == Verdict::pass)
    attempt = with_bounds_checked(std::move(attempt), job, device, settings);
  return attempt;
}

Timed time_sides(const Attempt& attempt, bool with_baseline, device::Device& device,
                 const Settings& settings, u32 comparisons) {
  Rig rig(device, attempt.trial, device::Guard::plain, settings.timeout_s);
  const device::Workload candidate = {rig.stage(attempt.evidence.candidate)};
  device::Workload baseline;
  if (with_baseline) baseline = {rig.stage(*attempt.evidence.baseline)};
  return time_workloads(
      device, candidate, with_baseline ? &baseline : nullptr,
      {.conditions = {settings.cold, rig.buffers_in_role(workload::Argument::Role::inout)},
       .repeat = settings.repeat,
       .comparisons = comparisons,
       .seed = settings.seed,
       .timeout_s = settings.timeout_s});
}

// A fault does not say whose it was, so the candidate is then timed alone.
void add_times(Attempt& attempt, device::Device& device, const Settings& settings,
               u32 comparisons) {
  artifact::Record& record = attempt.record;
  const bool with_baseline = attempt.evidence.baseline && record.baseline_error.empty();
  try {
    const Timed timed = time_sides(attempt, with_baseline, device, settings, comparisons);
    record.candidate->timing = timed.candidate;
    if (with_baseline) record.baseline->timing = timed.baseline;
    record.speed = timed.speed;
  } catch (const device::Fault& fault) {
    const auto [verdict, reason] = failure_of(fault);
    if (verdict == Verdict::skipped) {
      record.notes.push_back("not timed: " + reason);
    } else if (attempt.evidence.candidate.program.has_globals()) {
      // It was checked with fresh module variables, which the launches of a batch cannot have.
      record.notes.push_back("not timed: launched again on its own module variables, " + reason);
    } else if (with_baseline) {
      record.baseline_error = "while the two were timed: " + reason;
      add_times(attempt, device, settings, comparisons);
    } else {
      record.verdict = verdict;
      record.reason = "while it was timed: " + reason;
    }
  }
}

void save_outputs(const Attempt& attempt, const fs::path& folder) {
  const auto save = [&](std::string_view side, const workload::Outputs& outputs) {
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      const workload::Argument& argument = attempt.trial.call.arguments[at];
      if (argument.is_written())
        workload::write_npy(folder / fmt::format("{}.{}.npy", side, at),
                           {argument.type, {argument.count}, outputs[at].bytes});
    }
  };
  save("candidate", attempt.evidence.of_candidate.outputs);
  save("baseline", attempt.evidence.of_baseline.outputs);
}

// A launch of its own, so that the thread is listed once, and for the call that was reported.
void trace_candidate(const Attempt& attempt, const Settings& settings) {
  const auto show_printed = [&](std::string_view text) {
    for (const std::string_view line : split_lines(text))
      settings.trace->on_line(fmt::format("printed: {}", line));
  };
  const workload::Geometry& geometry = attempt.trial.call.geometry;
  if (const u64 threads = geometry.grid.count() * geometry.block.count();
      settings.trace->thread >= threads)
    throw Error("--trace-thread",
                fmt::format("the launch has no thread {}", settings.trace->thread),
                fmt::format("its threads are 0 to {}", threads - 1));
  const auto emulator = emu::open_device({.trace = settings.trace, .on_print = show_printed});
  Rig rig(*emulator, attempt.trial, device::Guard::checked, settings.timeout_s);
  try {
    const device::Launch launch = rig.stage(attempt.evidence.candidate);
    emulator->run({&launch, 1}, settings.timeout_s);
  } catch (const device::Fault& fault) {
    settings.trace->on_line(fmt::format("stopped: {}", fault.what()));
  }
}

}  // namespace

Json check_job(Job& job, const std::vector<workload::Call>& calls, Devices& devices,
               const Settings& settings, u32 comparisons) {
  // The reference is evaluated before the GPU is taken, so that other threads can use it meanwhile.
  Attempt attempt = prepare(job, calls.front(), settings);
  const Devices::Lease lease = devices.lease(job.arch);
  device::Device& device = *lease.device;
  attempt = first_that_works(std::move(attempt), job, calls, device, settings);
  attempt = settle(std::move(attempt), job, device, settings);
  attempt.record.device = device.info().kind;

  const Observation& seen = attempt.evidence.of_candidate;
  const bool ran_well =
      !seen.outputs.empty() && !seen.failure && !is_failure(attempt.record.verdict);
  if (settings.times() && ran_well && device.stopwatch() != nullptr)
    add_times(attempt, device, settings, comparisons);
  if (settings.trace) trace_candidate(attempt, settings);
  if (!settings.save_folder.empty())
    save_outputs(attempt, comparisons > 1
                              ? settings.save_folder / artifact::file_label(job.record.kernel)
                              : settings.save_folder);
  job.record = std::move(attempt.record);
  return describe(device.info());
}

}  // namespace workbench::suite
