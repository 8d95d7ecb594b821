#include "suite/check.hpp"

#include <fmt/core.h>

#include <atomic>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "suite/captured.hpp"
#include "suite/costs.hpp"
#include "suite/speed.hpp"
#include "variants/probes.hpp"
#include "verify/survey.hpp"
#include "workload/flags.hpp"
#include "workload/npy.hpp"

namespace workbench::suite {
namespace {

using artifact::Verdict;
using infer::PlannedCase;
using verify::DeviceBuffers;
using workload::Case;

struct CaseResult {
  Case which;  // with the seed of its last round
  verify::Checked checked;
};

void save_outputs(const CaseResult& result, const fs::path& folder) {
  const auto save = [&](std::string_view side, const workload::Outputs& outputs) {
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      const workload::Buffer& buffer = result.which.buffers[at];
      std::string name = buffer.name.empty() ? std::to_string(buffer.argument) : buffer.name;
      if (std::ranges::count(result.which.buffers, buffer.argument, &workload::Buffer::argument) >
              1 &&
          buffer.name.empty())
        name += fmt::format(".{}", at);
      if (buffer.captured) name = std::to_string(at);
      if (buffer.is_compared())
        workload::write_npy(folder / fmt::format("{}.{}.npy", side, name),
                            {buffer.type, {buffer.count}, outputs[at].bytes});
    }
  };
  save("candidate", result.checked.candidate.outputs);
  save("baseline", result.checked.baseline.outputs);
}

// A run of its own, so that the thread is listed once, and for the case that was reported.
void trace_candidate(const Job& job, const Case& which, const Settings& settings) {
  const auto show_printed = [&](std::string_view text) {
    for (const std::string_view line : split_lines(text))
      settings.trace->on_line(fmt::format("printed: {}", line));
  };
  u64 threads = 0;
  for (const workload::Launch& launch : which.launches)
    threads = std::max(threads, launch.geometry.grid->count() * launch.geometry.block->count());
  if (settings.trace->thread >= threads)
    throw Error("--trace-thread",
                fmt::format("the launch has no thread {}", settings.trace->thread),
                fmt::format("its threads are 0 to {}", threads - 1));
  const auto emulator = emu::open_device({.trace = settings.trace, .on_print = show_printed});
  try {
    DeviceBuffers(*emulator, which, device::Guard::checked, settings.timeout_s)
        .run(sides_of(job, which).candidate,
             make_data(*job.manifest, which, settings.timeout_s).inputs);
  } catch (const device::Fault& fault) {
    settings.trace->on_line(fmt::format("stopped: {}", fault.what()));
  }
}

class JobCheck {
 public:
  JobCheck(Job& job, infer::Plan plan, Devices& devices, const Settings& settings, Rivalry* rivalry)
      : job_(job),
        plan_(std::move(plan)),
        devices_(devices),
        settings_(settings),
        rivalry_(rivalry),
        results_(plan_.cases.size()) {}

  Json run(u32 comparisons) {
    if (plan_.cases.empty()) {
      record_decision(verify::decide({verify::Kind::undecided, plan_.why_undecided}), job_.record);
      return {};
    }
    check_cases();
    verify::Conclusion conclusion = conclude();
    const bool times = settings_.times() && devices_.uses_gpu_for(job_.arch) && plan_.for_timing &&
                       can_be_timed(conclusion);
    if (times && job_.record.inferred) {
      plan_.cases.push_back(*plan_.for_timing);
      results_.push_back(check_case(plan_.cases.back()));
      conclusion = conclude();
    }
    const bool is_timed = times && can_be_timed(conclusion);
    const CaseResult& shown = results_[conclusion.shown];
    if (is_failure(conclusion.decision.verdict))
      explain(conclusion.decision, shown.which, comparisons == 1);
    const bool counts = settings_.explain && can_be_counted(conclusion);
    // The call that is recorded is the one that times and costs are of.
    const bool takes_largest =
        is_timed || (counts && plan_.for_timing && conclusion.decision.verdict == Verdict::pass);
    const Case& measured = takes_largest ? plan_.for_timing->which : shown.which;
    record(conclusion, measured);
    if (rivalry_ != nullptr) rivalry_->sizes = measured.sizes;
    if (is_timed) add_times(comparisons);
    if (counts && !is_failure(job_.record.verdict))
      add_costs(job_, measured, inputs_of(measured), devices_, settings_);
    if (settings_.trace) trace_candidate(job_, shown.which, settings_);
    if (!settings_.save_folder.empty())
      save_outputs(shown, comparisons > 1
                              ? settings_.save_folder / artifact::file_label(job_.record.kernel)
                              : settings_.save_folder);
    return device_;
  }

 private:
  workload::Data data_of(const Case& which) const {
    return rivalry_ != nullptr ? rivalry_->memo.data(*job_.manifest, which, settings_.timeout_s)
                               : make_data(*job_.manifest, which, settings_.timeout_s);
  }

  // The reference is evaluated before the GPU is taken, so that other threads can use it meanwhile.
  CaseResult check_case(const PlannedCase& planned) {
    CaseResult result{planned.which};
    const verify::Sides sides = sides_of(job_, planned.which);
    workload::Data data = data_of(result.which);
    // The emulator's time is limited, so it has the machine to itself, under the GPU's lock. Only
    // rivals share it: they are too many to wait for one by one.
    std::optional<verify::Observation> opinion;
    if (rivalry_ != nullptr && devices_.uses_gpu_for(job_.arch))
      opinion = second_opinion(result.which, sides.candidate, data.inputs);
    const Devices::Lease lease = devices_.lease(job_.arch);
    std::call_once(described_, [&] { device_ = describe(lease.device->info()); });
    DeviceBuffers buffers(*lease.device, result.which, device::Guard::checked, settings_.timeout_s);
    const bool interprets = settings_.compares_with_interpreter ||
                            (!job_.manifest->has_reference() && !settings_.has_baseline());
    const verify::CheckOptions options{.timeout_s = settings_.timeout_s,
                                       .looks_closely = job_.candidate->surveyor != nullptr,
                                       .interprets = interprets,
                                       .opinion = opinion ? &*opinion : nullptr};
    result.checked =
        rivalry_ != nullptr
            ? rivalry_->memo.check_case(*job_.manifest, *lease.device, buffers, sides, data,
                                        planned.rules, options)
            : verify::check_case(*lease.device, buffers, sides, data, planned.rules, options);
    if (result.checked.decision.could_be_of_capture) {
      verify::Rules rules = planned.rules;
      rules.doubt_of_capture = why_capture_fails(*lease.device, buffers, data, rules);
      if (!rules.doubt_of_capture.empty())
        result.checked.decision = decide(result.which, data.inputs, result.checked.candidate,
                                         {.reference = &*data.expected}, rules);
    }
    if (result.which.is_captured && result.checked.decision.verdict == Verdict::pass)
      if (auto doubt = check_on_garbage(buffers, sides.candidate, data, planned.rules))
        result.checked.decision = std::move(*doubt);
    for (u32 round = 1; round < planned.rounds && result.checked.decision.verdict == Verdict::pass;
         ++round) {
      ++result.which.seed;
      data = make_data(*job_.manifest, result.which, settings_.timeout_s);
      auto next = verify::check_case(
          *lease.device, buffers, sides, data, planned.rules,
          {.timeout_s = settings_.timeout_s, .is_first_round = false, .interprets = interprets});
      if (next.decision.verdict != Verdict::pass && !next.decision.is_void)
        result.checked = std::move(next);
    }
    if (result.checked.decision.verdict == Verdict::pass) result.which.seed = planned.which.seed;
    if (!result.checked.decision.mended) result.checked.decision.mended = planned.mended;
    if (!result.checked.candidate.failure && !result.checked.candidate.outputs.empty())
      has_run_cleanly_ = true;
    if (settings_.save_folder.empty())
      result.checked.candidate.outputs = result.checked.baseline.outputs = {};
    if (result.which.is_captured) captured_inputs_ = std::move(data.inputs);
    return result;
  }

  // Fresh memory is often all zeros. Whether the program made sure of that, a capture cannot tell.
  std::optional<verify::Decision> check_on_garbage(DeviceBuffers& buffers,
                                                   const verify::Subject& candidate,
                                                   const workload::Data& data,
                                                   verify::Rules rules) const {
    const auto other = with_garbage_in_outputs(job_, buffers, data);
    if (!other) return std::nullopt;
    rules.doubt =
        "that is with garbage in an output that the captured kernel overwrites. With the recorded "
        "data it is right, which holds only if the program prepares that memory";
    verify::Decision decision =
        decide(buffers.which(), other->inputs,
               buffers.observe(candidate, other->inputs, rules.closeness, 1),
               {.reference = &other->expected.value()}, rules);
    return decision.verdict == Verdict::pass ? std::nullopt : std::optional(std::move(decision));
  }

  // Other code is blamed only where the captured code gives what was recorded.
  std::string why_capture_fails(device::Device& device, DeviceBuffers& buffers,
                                const workload::Data& data, verify::Rules rules) const {
    if (!data.expected) return "";
    rules.doubt_of_capture = "that is its own code";
    const verify::Subject recorded = recorded_subject(job_);
    if (const auto why = device.cannot_run(recorded.programs[0].module->cubin.arch))
      return "the captured code cannot vouch for the capture: " + *why;
    const verify::Checked checked = verify::check_case(
        device, buffers, {.candidate = recorded}, data, rules, {.timeout_s = settings_.timeout_s});
    return checked.decision.verdict == Verdict::skipped
               ? "the captured code does not give the recorded results here either"
               : "";
  }

  // No case is run after a failure, a time-out, or a difference that none could be blamed for.
  void check_cases() {
    std::atomic<std::size_t> end = plan_.cases.size();
    parallel_for(plan_.cases.size(), [&](std::size_t i) {
      if (i >= end) return;
      results_[i] = check_case(plan_.cases[i]);
      const verify::Checked& checked = results_[i].checked;
      const auto is_late = [](const verify::Observation& seen) {
        return seen.failure && seen.failure->kind == verify::Kind::timeout;
      };
      const verify::Decision& decision = checked.decision;
      const bool is_in_doubt = decision.verdict != Verdict::pass && !decision.is_void &&
                               !plan_.cases[0].rules.doubt.empty();
      const bool has_waited =
          job_.record.inferred && (is_late(checked.baseline) || is_late(checked.candidate));
      if (!is_failure(decision.verdict) && !is_in_doubt && !has_waited) return;
      for (std::size_t known = end; i + 1 < known && !end.compare_exchange_weak(known, i + 1);)
        continue;
    });
    if (end < results_.size() && plan_.why_undecided.empty())
      plan_.why_undecided =
          fmt::format("{} of its cases were not run after this one: {}", results_.size() - end,
                      results_[end - 1].checked.decision.reason);
    results_.resize(end);
    plan_.cases.resize(end);
  }

  verify::Conclusion conclude() const {
    std::vector<verify::CaseDecision> decisions;
    for (std::size_t i = 0; i < results_.size(); ++i)
      decisions.push_back({plan_.cases[i].purpose, describe_sizes(results_[i].which),
                           results_[i].checked.decision});
    verify::Rules rules = plan_.cases[0].rules;
    rules.doubt = plan_.why_undecided;
    return verify::decide(decisions, rules);
  }

  // With nothing to compare it with, a kernel that runs cleanly is still timed.
  bool can_be_timed(const verify::Conclusion& conclusion) const {
    const Verdict verdict = conclusion.decision.verdict;
    return verdict == Verdict::pass || (verdict == Verdict::skipped && has_run_cleanly_ &&
                                        (!job_.baseline || !job_.record.inferred));
  }

  // A grid that is too large for the emulator to check can still be sampled.
  bool can_be_counted(const verify::Conclusion& conclusion) const {
    return can_be_timed(conclusion) ||
           (conclusion.decision.verdict == Verdict::skipped && !job_.record.inferred);
  }

  workload::Inputs inputs_of(const Case& which) const {
    return which.is_captured ? captured_inputs_ : data_of(which).inputs;
  }

  void explain(verify::Decision& decision, const Case& which, bool is_only_kernel) {
    const workload::Data data = data_of(which);
    const verify::Sides sides = sides_of(job_, which);
    {
      const Devices::Lease lease = devices_.lease(job_.arch);
      DeviceBuffers buffers(*lease.device, which, device::Guard::checked, settings_.timeout_s);
      verify::explain(decision, buffers, sides, data);
    }
    const verify::Program& program = sides.candidate.programs[0];
    if (which.launches.size() > 1 || which.is_captured || program.module->ptx() == nullptr) return;
    const variants::Variant variant{{program.module, program.module->ptx()},
                                    std::string(program.kernel->name),
                                    which,
                                    data.inputs};
    if (settings_.on_failure)
      settings_.on_failure(variant);
    else if (settings_.finds_wrong_line && is_only_kernel && decision.difference &&
             !settings_.is_edit() && verify::is_small(which))
      name_first_wrong_line(decision, variant);
  }

  // That takes a build for each instruction on the way, so a suite goes without.
  void name_first_wrong_line(verify::Decision& decision, const variants::Variant& variant) const {
    const Compilation& compilation = job_.compilations[0];
    if (emu::open_device()->cannot_run(job_.arch) || job_.candidate->module->build.stages.empty())
      return;
    const variants::Rig rig{{compilation.toolchain, job_.arch, compilation.timeout_s},
                            std::min(settings_.timeout_s, 2.0)};
    try {
      if (const auto line = find_first_wrong(rig, variant))
        decision.notes.push_back(fmt::format("the value first goes wrong at line {} of the PTX: {}",
                                             line->line, line->text));
    } catch (const Error&) {
      return;  // The verdict stands without it, as on a GPU with no nvdisasm.
    }
  }

  std::optional<double> coverage() const {
    if (!job_.candidate->surveyor) return std::nullopt;
    std::vector<u8> executed;
    for (const CaseResult& result : results_) {
      const std::vector<u8>& own = result.checked.candidate.executed;
      executed.resize(std::max(executed.size(), own.size()));
      for (std::size_t i = 0; i < own.size() && result.checked.decision.verdict == Verdict::pass;
           ++i)
        executed[i] |= own[i];
    }
    if (executed.empty()) return std::nullopt;
    return job_.candidate->surveyor->coverage(executed);
  }

  void record(verify::Conclusion& conclusion, const Case& which) {
    artifact::Record& record = job_.record;
    verify::Decision& decision = conclusion.decision;
    const bool has_failed = is_failure(decision.verdict);
    if (!has_failed && !decision.mended && !(decision.finding && decision.finding->site))
      decision.mended = plan_.mended;
    if (!record.inferred && !which.sizes.empty() && decision.verdict != Verdict::pass)
      decision.reason = fmt::format("for {}: {}", describe_sizes(which), decision.reason);
    record_decision(decision, record);
    if (!has_failed)
      record.notes.insert(record.notes.end(), plan_.notes.begin(), plan_.notes.end());
    record.device = device_["kind"].string();
    record.launch = !record.inferred && !which.sizes.empty() ? size_flags(which) : flags_of(which);
    if (which.seed != settings_.seed)
      record.launch.insert(record.launch.end(), {"--seed", std::to_string(which.seed)});
    if (decision.verdict == Verdict::pass && (record.inferred || results_.size() > 1))
      record.evidence = {conclusion.passed, coverage()};
    const verify::Sides sides = sides_of(job_, which);
    if (record.finding && (has_failed || record.finding->site))
      job_.compilations[0].locate(*record.finding,
                                  sides.candidate.program_at(record.finding->site));
    if (record.mended && record.mended->site)
      job_.compilations[1].locate(*record.mended, sides.baseline->program_at(record.mended->site));
  }

  void add_times(u32 comparisons) {
    artifact::Record& record = job_.record;
    const std::string& why_no_speed = plan_.why_no_speed;
    if (record.inferred && job_.baseline &&
        results_.back().checked.decision.verdict != Verdict::pass) {
      record.notes.push_back("not timed: at sizes that fill the GPU, " +
                             results_.back().checked.decision.reason);
      return;
    }
    const Case& which = plan_.for_timing->which;
    if (rivalry_ != nullptr) {
      rivalry_->timing = {which, why_no_speed};
      return;
    }
    const workload::Inputs inputs = inputs_of(which);
    const Devices::Lease lease = devices_.lease(job_.arch);
    measure_speed(*lease.device, which, inputs, sides_of(job_, which), settings_, comparisons,
                  record);
    if (why_no_speed.empty() || !record.speed) return;
    record.speed.reset();
    record.notes.push_back("neither is called faster: " + why_no_speed);
  }

  Job& job_;
  infer::Plan plan_;
  Devices& devices_;
  const Settings& settings_;
  Rivalry* rivalry_;
  std::vector<CaseResult> results_;
  workload::Inputs captured_inputs_;  // of its one case, which may be gigabytes to read again
  std::once_flag described_;
  Json device_;
  std::atomic<bool> has_run_cleanly_ = false;
};

}  // namespace

Json check_job(Job& job, std::vector<Case> given, Devices& devices, const Settings& settings,
               u32 comparisons, Rivalry* rivalry) {
  const auto* sizes = rivalry != nullptr ? &rivalry->sizes : nullptr;
  // Rivals are counted at the same sizes too, which takes a case like that for timing.
  u32 multiprocessors = settings.explain && sizes != nullptr && !sizes->empty() ? 1 : 0;
  if (settings.times() && devices.uses_gpu_for(job.arch))
    multiprocessors = devices.lease(job.arch).device->info().multiprocessors;
  infer::Plan plan = plan_job(job, std::move(given), settings, multiprocessors, sizes);
  return JobCheck(job, std::move(plan), devices, settings, rivalry).run(comparisons);
}

}  // namespace workbench::suite
