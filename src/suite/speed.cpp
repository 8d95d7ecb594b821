#include "suite/speed.hpp"

#include <algorithm>

namespace workbench::suite {

timing::TimingOptions timing_options(const verify::DeviceBuffers& buffers, const Settings& settings,
                                     u32 comparisons) {
  return {.conditions = {settings.cold, buffers.buffers_in_role(workload::Role::inout)},
          .repeat = settings.repeat,
          .comparisons = comparisons,
          .seed = settings.seed,
          .timeout_s = settings.timeout_s,
          .has_pools = buffers.which().is_captured};
}

// A fault does not say whose it was, so the candidate is then timed alone.
void measure_speed(device::Device& device, const workload::Case& which,
                   const verify::Inputs& inputs, const verify::Sides& sides,
                   const Settings& settings, u32 comparisons, artifact::Record& record) {
  const bool with_baseline = sides.baseline && record.baseline_error.empty();
  verify::Failure failure;
  try {
    verify::DeviceBuffers buffers(device, which, device::Guard::plain, settings.timeout_s);
    const device::Workload candidate = buffers.stage(sides.candidate, inputs);
    const device::Workload baseline =
        with_baseline ? buffers.stage(*sides.baseline, inputs) : device::Workload{};
    const timing::Timed timed =
        timing::time_workloads(device, candidate, with_baseline ? &baseline : nullptr,
                               timing_options(buffers, settings, comparisons));
    record.candidate->timing = timed.candidate;
    if (with_baseline) record.baseline->timing = timed.baseline;
    record.speed = timed.speed;
    return;
  } catch (const device::Fault& fault) {
    failure = verify::failure_of(fault);
  }
  if (failure.kind == verify::Kind::unsupported) {
    record.notes.push_back("not timed: " + failure.reason);
  } else if (std::ranges::any_of(sides.candidate.programs, &verify::Program::has_globals)) {
    // It was checked with fresh module variables, which the launches of a batch cannot have.
    record.notes.push_back("not timed: launched again on its own module variables, " +
                           failure.reason);
  } else if (with_baseline) {
    record.baseline_error = "while the two were timed: " + failure.reason;
    measure_speed(device, which, inputs, sides, settings, comparisons, record);
  } else if (record.inferred && record.verdict != artifact::Verdict::pass) {
    record.notes.push_back("not timed: in the inferred call, " + failure.reason);
  } else {
    failure.reason = "while it was timed: " + failure.reason;
    record_decision(verify::decide(failure), record);
    record.evidence.reset();
  }
}

}  // namespace workbench::suite
