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
#include "stress/resident_kernel.hpp"
#include "suite/plan.hpp"
#include "suite/run.hpp"
#include "toolchain/forge.hpp"

namespace workbench::stress {
namespace {

using artifact::Verdict;
using suite::Devices;
using suite::Job;
using suite::Settings;
using suite::Toolchains;

// A pass gives each kernel a turn of many launches, which keeps the log to a hundred lines a
// second.
constexpr double pass_s = 2, shortest_turn_s = 0.01, longest_turn_s = 0.2;
constexpr u64 fewest_turn_launches = 2, most_turn_launches = 1000;

struct Member {
  Job* job = nullptr;
  std::vector<infer::PlannedCase> cases;
  std::optional<workload::Data> data;  // of the first case, until the resident kernel takes it
  std::unique_ptr<device::Device> emulator;  // its own, where there is no GPU
  std::unique_ptr<ResidentKernel> resident;  // null where the job's record says why not
  u64 launches = 0;
  bool has_only_faulted = false;

  const std::string& name() const { return job->record.kernel; }
};

// All kernels run on one kind of device: the GPU, if it can run any of them.
class KernelSet {
 public:
  KernelSet(std::vector<Job>& jobs, Devices& devices, const Settings& settings)
      : settings_(settings), members_(jobs.size()) {
    const auto on_gpu = std::ranges::find_if(
        jobs, [&](const Job& job) { return job.candidate && devices.uses_gpu_for(job.arch); });
    std::vector<std::optional<std::vector<workload::Case>>> given(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      Job& job = *(members_[i].job = &jobs[i]);
      if (!job.candidate) continue;
      const auto why_not =
          on_gpu != jobs.end() ? devices.why_not_on_gpu(job.arch) : devices.why_not(job.arch);
      if (why_not)
        record_decision(verify::decide({verify::Kind::not_run, *why_not}), job.record);
      else
        given[i] = checked_cases(job, settings);
    }
    if (on_gpu == jobs.end()) prefetch_for_emulator(jobs, devices);
    if (on_gpu != jobs.end()) gpu_ = devices.lease(on_gpu->arch);
    parallel_for(members_.size(), [&](std::size_t i) {
      if (!given[i] || !jobs[i].candidate) return;
      members_[i].cases = plan_job(jobs[i], std::move(*given[i]), settings, 0).cases;
      members_[i].data = data_of(members_[i], 0);
    });
    for (Member& member : members_) admit(member);
  }

  std::vector<Member>& members() { return members_; }
  bool is_on_gpu() const { return gpu_.device != nullptr; }
  device::Info info() const {
    return is_on_gpu() ? gpu_.device->info() : emu::open_device()->info();
  }

  Outcome launch(Member& member, bool check_inputs) {
    Outcome outcome = member.resident->launch(check_inputs);
    if (!outcome.was_reset || !is_on_gpu()) return outcome;
    release_all();
    if (outcome.verdict != Verdict::skipped) return outcome;
    // It may have been refused only because the others filled the memory.
    return member.resident->launch(check_inputs);
  }

 private:
  workload::Data data_of(const Member& member, std::size_t index) const {
    // A short wait for a kernel that may hang must not fail a healthy reference.
    const double timeout_s = std::max(settings_.timeout_s, Settings{}.timeout_s);
    return make_data(*member.job->manifest, member.cases[index].which, timeout_s);
  }

  // Takes the first case that is a valid one.
  void admit(Member& member) {
    if (member.cases.empty()) return;
    if (!is_on_gpu()) member.emulator = emu::open_device();
    device::Device& device = is_on_gpu() ? *gpu_.device : *member.emulator;
    for (std::size_t i = 0; i < member.cases.size(); ++i) {
      auto resident = std::make_unique<ResidentKernel>(
          *member.job, member.cases[i], i == 0 ? std::move(*member.data) : data_of(member, i),
          device, settings_.timeout_s);
      const auto refusal = resident->adopt_own_outputs();
      if (!refusal) {
        resident->look_for_state();
        member.resident = std::move(resident);
        return;
      }
      if (i == 0 || !refusal->is_void) record_decision(*refusal, member.job->record);
      constexpr std::size_t most_tried = 3;
      if (!refusal->is_void || i + 1 == most_tried) return;
    }
  }

  void release_all() {
    for (Member& member : members_)
      if (member.resident) member.resident->release();
  }

  const Settings& settings_;
  Devices::Lease gpu_;
  std::vector<Member> members_;
};

class Loop {
 public:
  Loop(KernelSet& kernels, const StressSettings& settings, const StressListener& listener,
       StressResult& result)
      : kernels_(kernels),
        settings_(settings),
        listener_(listener),
        result_(result),
        files_(settings, result),
        turn_s_(std::clamp(pass_s / kernels.members().size(), shortest_turn_s, longest_turn_s)) {
    if (!kernels.is_on_gpu()) return;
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
      result_.broke_down = dynamic_cast<const device::Breakdown*>(&error) != nullptr;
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
    const auto is_hopeless = [](const Member& one) {
      return !one.resident || one.has_only_faulted;
    };
    return std::ranges::all_of(kernels_.members(), is_hopeless) ||
           (settings_.bail_on_flip && result_.has_anomaly()) ||
           (settings_.passes && result_.passes >= *settings_.passes) ||
           (settings_.duration_s && elapsed_s() >= *settings_.duration_s);
  }

  void run_pass() {
    const double pass_start_s = elapsed_s();
    const u64 pass = result_.passes + 1, earlier_flips = result_.flip_count;
    PassSummary summary;
    for (Member& member : kernels_.members()) {
      if (pass > 1 && is_resting(member, pass)) continue;
      const artifact::Record& record = member.job->record;
      const Turn turn = member.resident ? run_turn(member) : Turn{record.verdict, record.reason};
      if (!member.resident) note_first_verdict(member, record.verdict, record.reason);
      files_.add_turn(pass, member.name(), record.source.ends_with(".fg"), turn);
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
  static bool is_resting(const Member& member, u64 pass) {
    return !member.resident || (member.has_only_faulted && !std::has_single_bit(pass));
  }

  bool is_turn_over(const Turn& turn) const {
    if (settings_.launches) return turn.launches >= *settings_.launches;
    return turn.launches >= most_turn_launches ||
           (turn.launches >= fewest_turn_launches && turn.elapsed_s >= turn_s_);
  }

  Turn run_turn(Member& member) {
    const double turn_start_s = now_s();
    for (Turn turn;;) {
      throw_if_interrupted();
      const auto baseline = member.resident->baseline();
      const Outcome outcome = kernels_.launch(member, turn.launches == 0);
      if (!baseline && result_.passes == 0)
        note_first_verdict(member, outcome.verdict, outcome.reason);
      member.has_only_faulted = outcome.was_reset && (!baseline || member.has_only_faulted);
      turn = {outcome.verdict, outcome.reason, turn.launches, now_s() - turn_start_s};
      if (outcome.verdict == Verdict::skipped) return turn;
      ++turn.launches, ++member.launches, ++result_.launches;
      result_.passed_launches += outcome.verdict == Verdict::pass;
      result_.compared_launches += outcome.verdict == Verdict::pass &&
                                   (member.launches > 1 || member.job->manifest->has_reference());
      if (outcome.is_flip) note_flip(member, *baseline, outcome);
      if (outcome.is_flip || outcome.was_reset || is_turn_over(turn)) return turn;
    }
  }

  void note_first_verdict(const Member& member, Verdict verdict, const std::string& reason) {
    if (verdict == Verdict::pass)
      ++result_.first_pass_count;
    else
      result_.failed_at_start.push_back({member.name(), verdict, reason});
  }

  void note_flip(const Member& member, Verdict baseline, const Outcome& outcome) {
    const Flip flip = {.pass = result_.passes + 1,
                       .launch = member.launches,
                       .time_s = elapsed_s(),
                       .wall_time = wall_time_now(),
                       .kernel = member.name(),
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

  KernelSet& kernels_;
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
        failed.push_back({.record = {.kernel = manifest.name, .source = source}});
        record_decision(verify::decide({verify::Kind::build, build.error}), failed.back().record);
        continue;
      }
      manifest.source = forge::forge_ptx(build.ptx, source,
                                         suite::choose_arch({}, toolchains, settings, devices));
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

StressResult start_result(KernelSet& kernels, const Toolchains& toolchains,
                          const StressSettings& settings) {
  StressResult result = {
      .started = wall_time_now(),
      .device = kernels.info(),
      .toolchain = toolchains.candidate->name() + " " + toolchains.candidate->version(),
      .seed = settings.run.seed,
      .include_forge = settings.include_forge};
  for (const Member& member : kernels.members()) {
    result.kernels.push_back(member.name());
    if (!member.resident) continue;
    if (!member.job->manifest->has_reference()) result.without_reference.push_back(member.name());
    if (!member.resident->is_bit_exact()) result.within_tolerance.push_back(member.name());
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
  devices.expect_code_from(toolchains.cuda_releases(manifests));
  if (const auto absence = devices.why_no_gpu(); absence && settings.run.device == "gpu")
    throw Error("stress", "there is no GPU: " + *absence,
                "check it with nvidia-smi, or use --device emu");
  std::vector<Job> jobs = build_with_forge(manifests, toolchains, settings.run, devices);
  throw_if_interrupted();

  KernelSet kernels(jobs, devices, settings.run);
  StressResult result = start_result(kernels, toolchains, settings);
  if (!kernels.is_on_gpu())
    result.why_emulated = devices.why_no_gpu().value_or("the GPU can run none of this code");
  Loop(kernels, settings, listener, result).run();
  write_file(result.summary, summary_json(result).dump());
  return result;
}

}  // namespace workbench::stress
