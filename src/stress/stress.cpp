#include "stress/stress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "forge/forge.hpp"
#include "stress/monitor.hpp"
#include "suite/plan.hpp"
#include "suite/run.hpp"
#include "stress/specimen.hpp"
#include "toolchain/forge.hpp"

namespace workbench::stress {
namespace {

using artifact::Verdict;

// A pass gives each kernel a turn of many launches, which keeps the log to a hundred lines a
// second.
constexpr double pass_s = 2, shortest_turn_s = 0.01, longest_turn_s = 0.2;
constexpr u64 fewest_turn_launches = 2, most_turn_launches = 1000;

struct Entrant {
  Job* job = nullptr;
  std::vector<workload::Call> calls;
  std::optional<workload::Trial> trial;       // of the first call, until the specimen takes it
  std::unique_ptr<device::Device> emulator;  // its own, where there is no GPU
  std::unique_ptr<Specimen> specimen;        // null where the job's record says why not
  u64 launches = 0;
  bool has_only_faulted = false;

  const std::string& name() const { return job->record.kernel; }
};

// All kernels run on one kind of device: the GPU, if it can run any of them.
class Field {
 public:
  Field(std::vector<Job>& jobs, Devices& devices, const Settings& settings)
      : settings_(settings), entrants_(jobs.size()) {
    const auto on_gpu = std::ranges::find_if(
        jobs, [&](const Job& job) { return job.candidate && devices.uses_gpu_for(job.arch); });
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      Job& job = *(entrants_[i].job = &jobs[i]);
      if (!job.candidate) continue;
      const auto why_not =
          on_gpu != jobs.end() ? devices.why_not_on_gpu(job.arch) : devices.why_not(job.arch);
      if (why_not)
        job.record.reason = *why_not;
      else
        entrants_[i].calls = plan_job(job, settings, false);
    }
    if (on_gpu == jobs.end()) prefetch_for_emulator(jobs, devices);
    if (on_gpu != jobs.end()) gpu_ = devices.lease(on_gpu->arch);
    parallel_for(entrants_.size(), [&](std::size_t i) {
      if (!entrants_[i].calls.empty()) entrants_[i].trial = trial_of(entrants_[i], 0);
    });
    for (Entrant& entrant : entrants_) admit(entrant);
  }

  std::vector<Entrant>& entrants() { return entrants_; }
  bool is_on_gpu() const { return gpu_.device != nullptr; }
  device::Info info() const {
    return is_on_gpu() ? gpu_.device->info() : emu::open_device()->info();
  }

  Outcome launch(Entrant& entrant, bool check_inputs) {
    Outcome outcome = entrant.specimen->launch(check_inputs);
    if (!outcome.was_reset || !is_on_gpu()) return outcome;
    release_all();
    if (outcome.verdict != Verdict::skipped) return outcome;
    // It may have been refused only because the others filled the memory.
    return entrant.specimen->launch(check_inputs);
  }

 private:
  workload::Trial trial_of(const Entrant& entrant, std::size_t call) const {
    // A short wait for a kernel that may hang must not fail a healthy reference.
    const double timeout_s = std::max(settings_.timeout_s, Settings{}.timeout_s);
    return workload::make_trial(*entrant.job->manifest, entrant.calls[call], settings_.seed,
                               timeout_s);
  }

  // Takes the first guess at the call that gives something to check.
  void admit(Entrant& entrant) {
    if (entrant.calls.empty()) return;
    if (!is_on_gpu()) entrant.emulator = emu::open_device();
    device::Device& device = is_on_gpu() ? *gpu_.device : *entrant.emulator;
    artifact::Record& record = entrant.job->record;
    for (std::size_t call = 0; call < entrant.calls.size(); ++call) {
      auto specimen = std::make_unique<Specimen>(
          *entrant.job, call == 0 ? std::move(*entrant.trial) : trial_of(entrant, call), device,
          settings_.timeout_s);
      const auto failure = specimen->adopt_own_outputs();
      if (!failure) {
        specimen->look_for_state();
        entrant.specimen = std::move(specimen);
        return;
      }
      if (call > 0) continue;
      record.verdict = record.inferred ? Verdict::skipped : failure->verdict;
      record.reason = failure->reason + (record.inferred ? "; its arguments were inferred" : "");
    }
  }

  void release_all() {
    for (Entrant& entrant : entrants_)
      if (entrant.specimen) entrant.specimen->release();
  }

  const Settings& settings_;
  Devices::Lease gpu_;
  std::vector<Entrant> entrants_;
};

class Loop {
 public:
  Loop(Field& field, const StressSettings& settings, const StressListener& listener,
       StressResult& result)
      : field_(field),
        settings_(settings),
        listener_(listener),
        result_(result),
        files_(settings, result),
        turn_s_(std::clamp(pass_s / field.entrants().size(), shortest_turn_s, longest_turn_s)) {
    if (!field.is_on_gpu()) return;
    monitor_.emplace(result.device.uuid, files_, settings.telemetry_interval_s, start_s_);
    result.why_no_telemetry = monitor_->why_absent().value_or("");
  }

  void run() {
    listener_.on_start(result_);
    try {
      do run_pass();
      while (!is_finished());
    } catch (const Interrupted&) {
      result_.partial = true;
    } catch (const Error& error) {
      result_.stopped = fmt::format("{}: {}", error.place, error.cause);
    }
    if (monitor_) monitor_->sample();
    catch_up();
  }

 private:
  double elapsed_s() const { return now_s() - start_s_; }

  void catch_up() {
    result_.duration_s = elapsed_s();
    if (monitor_) monitor_->report_to(result_);
  }

  bool is_finished() const {
    const auto is_hopeless = [](const Entrant& one) {
      return !one.specimen || one.has_only_faulted;
    };
    return std::ranges::all_of(field_.entrants(), is_hopeless) ||
           (settings_.bail_on_flip && result_.has_anomaly()) ||
           (settings_.passes && result_.passes >= *settings_.passes) ||
           (settings_.duration_s && elapsed_s() >= *settings_.duration_s);
  }

  void run_pass() {
    const double pass_start_s = elapsed_s();
    const u64 pass = result_.passes + 1, earlier_flips = result_.flip_count;
    PassSummary summary;
    for (Entrant& entrant : field_.entrants()) {
      if (pass > 1 && is_resting(entrant, pass)) continue;
      const artifact::Record& record = entrant.job->record;
      const Turn turn = entrant.specimen ? run_turn(entrant) : Turn{record.verdict, record.reason};
      if (!entrant.specimen) note_first_verdict(entrant, record.verdict, record.reason);
      files_.add_turn(pass, entrant.name(), record.source.ends_with(".fg"), turn);
      ++(turn.verdict == Verdict::pass ? summary.passed
         : is_failure(turn.verdict)    ? summary.failed
                                       : summary.skipped);
      summary.launches += turn.launches;
      catch_up();
      listener_.on_progress(result_);
    }
    summary.flips = result_.flip_count - earlier_flips;
    summary.elapsed_s = elapsed_s() - pass_start_s;
    files_.add_pass(pass, summary, elapsed_s());
    if (pass > 1) result_.later_failures += summary.failed;
    result_.passes = pass;
  }

  // A fault costs a new worker or a whole time-out, so a kernel that has given nothing else is
  // tried ever more rarely.
  static bool is_resting(const Entrant& entrant, u64 pass) {
    return !entrant.specimen || (entrant.has_only_faulted && !std::has_single_bit(pass));
  }

  bool is_turn_over(const Turn& turn) const {
    if (settings_.launches) return turn.launches >= *settings_.launches;
    return turn.launches >= most_turn_launches ||
           (turn.launches >= fewest_turn_launches && turn.elapsed_s >= turn_s_);
  }

  Turn run_turn(Entrant& entrant) {
    const double turn_start_s = now_s();
    for (Turn turn;;) {
      throw_if_interrupted();
      const auto baseline = entrant.specimen->baseline();
      const Outcome outcome = field_.launch(entrant, turn.launches == 0);
      if (!baseline && result_.passes == 0)
        note_first_verdict(entrant, outcome.verdict, outcome.reason);
      entrant.has_only_faulted = outcome.was_reset && (!baseline || entrant.has_only_faulted);
      turn = {outcome.verdict, outcome.reason, turn.launches, now_s() - turn_start_s};
      if (outcome.verdict == Verdict::skipped) return turn;
      ++turn.launches, ++entrant.launches, ++result_.launches;
      result_.passed_launches += outcome.verdict == Verdict::pass;
      if (outcome.is_flip) note_flip(entrant, *baseline, outcome);
      if (outcome.is_flip || outcome.was_reset || is_turn_over(turn)) return turn;
    }
  }

  void note_first_verdict(const Entrant& entrant, Verdict verdict, const std::string& reason) {
    if (verdict == Verdict::pass)
      ++result_.first_pass_count;
    else
      result_.casualties.push_back({entrant.name(), verdict, reason});
  }

  void note_flip(const Entrant& entrant, Verdict baseline, const Outcome& outcome) {
    const Flip flip = {.pass = result_.passes + 1,
                       .launch = entrant.launches,
                       .time_s = elapsed_s(),
                       .wall_time = wall_time_now(),
                       .kernel = entrant.name(),
                       .baseline = baseline,
                       .now = outcome.verdict,
                       .reason = outcome.reason,
                       .telemetry = monitor_ ? monitor_->sample() : gpu::Telemetry{}};
    ++result_.flip_count;
    files_.add_flip(flip);
    if (result_.flips.size() == StressResult::most_flips_kept) return;
    result_.flips.push_back(flip);
    listener_.on_flip(flip);
  }

  Field& field_;
  const StressSettings& settings_;
  const StressListener& listener_;
  StressResult& result_;
  StressFiles files_;
  double turn_s_;
  double start_s_ = now_s();
  std::optional<Monitor> monitor_;
};

// Gives each Forge target among the manifests its PTX, or else takes it out for a job that failed.
std::vector<Job> build_with_forge(std::vector<workload::Manifest>& manifests,
                                  const Toolchains& toolchains, const Settings& settings,
                                  Devices& devices) {
  std::vector<Job> failed;
  std::vector<workload::Manifest> ready;
  std::vector<std::string> sources;
  for (auto& manifest : manifests) {
    const std::string source = manifest.source.name;
    if (source.ends_with(".fg")) {
      const auto build = toolchain::compile_forge(source, settings.build_timeout_s);
      if (!build.error.empty()) {
        failed.push_back({.record = {.kernel = manifest.name,
                                     .source = source,
                                     .verdict = Verdict::build_fail,
                                     .reason = build.error}});
        continue;
      }
      manifest.source =
          forge_ptx(build.ptx, source, choose_arch({}, toolchains, settings, devices));
    }
    ready.push_back(std::move(manifest));
    sources.push_back(source);
  }
  manifests = std::move(ready);
  std::vector<Job> jobs = build_jobs(manifests, toolchains, settings, devices);
  for (Job& job : jobs) job.record.source = sources[job.manifest - manifests.data()];
  jobs.insert(jobs.end(), failed.begin(), failed.end());
  return jobs;
}

StressResult start_result(Field& field, const Toolchains& toolchains,
                          const StressSettings& settings) {
  StressResult result = {
      .started = wall_time_now(),
      .device = field.info(),
      .toolchain = toolchains.candidate->name() + " " + toolchains.candidate->version(),
      .seed = settings.run.seed,
      .include_forge = settings.include_forge};
  for (const Entrant& entrant : field.entrants()) {
    result.kernels.push_back(entrant.name());
    if (!entrant.specimen) continue;
    if (!entrant.job->manifest->has_reference()) result.without_reference.push_back(entrant.name());
    if (!entrant.specimen->is_bit_exact()) result.within_tolerance.push_back(entrant.name());
  }
  return result;
}

}  // namespace

StressResult run_stress(std::vector<workload::Manifest> manifests, const StressSettings& settings,
                        const StressListener& listener) {
  const DeferInterrupts deferral;
  make_folder(settings.folder);
  Devices devices(settings.run.device, settings.gpu_index);
  const Toolchains toolchains(settings.run);
  if (const auto absence = devices.why_no_gpu(); absence && settings.run.device == "gpu")
    throw Error("stress", "there is no GPU: " + *absence,
                "check it with nvidia-smi, or use --device emu");
  std::vector<Job> jobs = build_with_forge(manifests, toolchains, settings.run, devices);
  throw_if_interrupted();

  Field field(jobs, devices, settings.run);
  StressResult result = start_result(field, toolchains, settings);
  if (!field.is_on_gpu())
    result.why_emulated = devices.why_no_gpu().value_or("the GPU can run none of this code");
  Loop(field, settings, listener, result).run();
  write_file(result.summary, summary_json(result).dump());
  return result;
}

}  // namespace workbench::stress
