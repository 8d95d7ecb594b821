#include "reaction/profiler.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "reaction/oracle.hpp"
#include "timing/timing.hpp"

namespace workbench::reaction {
namespace {

using artifact::Record;
using artifact::Verdict;

artifact::Timing per_step(artifact::Timing timing, u32 steps) {
  for (double* time_us : {&timing.median_us, &timing.low_us, &timing.high_us, &timing.min_us,
                          &timing.max_us, &timing.mean_us, &timing.stddev_us})
    *time_us /= steps;
  for (double& time_us : timing.repeats_us) time_us /= steps;
  return timing;
}

workload::Outputs as_outputs(const Fields& fields) {
  workload::Outputs outputs;
  for (const ByteSpan bytes : {bytes_of_cells(fields.u), bytes_of_cells(fields.v)})
    outputs.push_back({Bytes(bytes.begin(), bytes.end())});
  return outputs;
}

workload::Case case_of(u32 side) {
  workload::Case which;
  for (const u32 field : {0, 1})
    which.buffers.push_back({field == 0 ? "u" : "v", field, workload::Role::out,
                             workload::Type::f32, u64{side} * side});
  return which;
}

}  // namespace

Profiler::Profiler(const Request& request, const suite::Settings& settings, device::Device& device,
                   Arch arch, u32 horizon)
    : request_(request),
      problem_(request.problem),
      settings_(settings),
      device_(device),
      arch_(arch),
      horizon_(horizon),
      seeded_(request.start ? Fields{} : seeded_fields(problem_.side, settings.seed)),
      start_(request.start ? *request.start : seeded_) {}

void Profiler::complete(Entry& entry, u32 comparisons) {
  Record& record = entry.record;
  record.device = device_.info().kind;
  if (record.baseline) {
    Record scratch;
    if (const auto decision = check(*entry.baseline, scratch); decision.verdict != Verdict::pass)
      record.baseline_error = fmt::format("{}: {}", name_of(decision.verdict), decision.reason);
  }
  const verify::Decision decision = check(entry.candidate, record);
  record_decision(decision, record);
  if (decision.verdict != Verdict::pass) return;
  std::optional<verify::Failure> failure;
  try {
    failure = run_and_time(entry, comparisons);
  } catch (const device::Fault& fault) {
    failure = verify::failure_of(fault);
  }
  if (failure) record_decision(decide(*failure), record);
}

void Profiler::show(std::string_view text) const {
  if (settings_.on_progress) settings_.on_progress(text);
}

verify::Decision Profiler::check(const Variant& variant, Record& record) {
  show(fmt::format("{}: checking {} steps against the oracle", variant.name, horizon_));
  if (!expected_) expected_ = advance(start_, problem_.rates, horizon_);
  if (!is_finite(*expected_))
    return verify::decide(
        {verify::Kind::undecided,
         fmt::format(
             "the model itself overflows within {} steps; choose another start, or other rates",
             horizon_)});
  verify::Observation seen;
  double error = 0;
  try {
    Simulation simulation(device_, start_, device::Guard::checked, settings_.timeout_s);
    simulation.poison_spare_pair();
    simulation.run(variant, variant.covering(horizon_));
    const Fields got = simulation.read();
    error = largest_error(got, *expected_);
    seen.outputs = as_outputs(got);
    record.extra.set("load_ns", std::llround(simulation.load_s() * 1e9));
  } catch (const device::Fault& fault) {
    return decide(verify::failure_of(fault));
  }
  const double tolerance = tolerance_for(*expected_);
  record.extra.set("checked_steps", horizon_)
      .set("max_abs_error", error)
      .set("tolerance", tolerance);
  const double rounding = error > tolerance ? own_error() : 0;
  const workload::Outputs expected = as_outputs(*expected_);
  verify::Decision decision =
      decide(case_of(problem_.side), {}, seen, {.reference = &expected, .own_error = rounding},
             {{{0, tolerance}}});
  if (const auto& mismatch = decision.mismatch)
    decision.reason = fmt::format(
        "{} at row {}, column {} after {} steps: got {}, expected {} ({} of "
        "its {} cells differ by over {:.2g})",
        mismatch->argument == 0 ? "u" : "v", mismatch->index / problem_.side,
        mismatch->index % problem_.side, horizon_, mismatch->got, mismatch->expected,
        mismatch->count, mismatch->total, tolerance);
  return decision;
}

// The oracle's own rounding, as double precision shows it.
double Profiler::own_error() const {
  return largest_error(*expected_, advance_precisely(start_, problem_.rates, horizon_));
}

// Launches go in batches that grow to a fifth of a second, between which progress is shown.
void Profiler::run_steps(Simulation& simulation, const Variant& variant, bool shows_frames) {
  constexpr std::size_t largest_batch = 4096;
  std::size_t batch = 1;
  if (shows_frames) request_.on_frame(start_, 0);
  for (u64 done = 0; done < problem_.steps;) {
    throw_if_interrupted();
    const u64 stretch = problem_.steps_between_pauses;
    const u64 pause = done + std::min(stretch - done % stretch, problem_.steps - done);
    Schedule schedule;
    while (done < pause && schedule.size() < batch)
      done += schedule.emplace_back(variant.next_depth(pause - done));
    const double start_s = now_s();
    simulation.run(variant, schedule);
    if (now_s() - start_s < 0.1) batch = std::min(2 * batch, largest_batch);
    if (shows_frames && done == pause) request_.on_frame(simulation.read(), done);
    show(fmt::format("{}: step {} of {}", variant.name, done, problem_.steps));
  }
}

std::optional<verify::Failure> Profiler::run_and_time(Entry& entry, u32 comparisons) {
  Simulation simulation(device_, start_, device::Guard::plain, settings_.timeout_s);
  const bool is_first = !std::exchange(has_run_, true);
  run_steps(simulation, entry.candidate, is_first && request_.on_frame);
  const Fields end = simulation.read();
  if (is_first && request_.on_end) request_.on_end(end);
  if (!is_finite(end))
    return verify::Failure{
        verify::Kind::undecided,
        fmt::format("the first {} steps are right, but the fields are not finite "
                    "after {}; the model may be unstable at these rates",
                    horizon_, problem_.steps)};
  if (settings_.times() && device_.stopwatch() != nullptr)
    add_times(simulation, entry, comparisons);
  return std::nullopt;
}

void Profiler::add_times(Simulation& simulation, Entry& entry, u32 comparisons) {
  show(entry.candidate.name + ": timing");
  Record& record = entry.record;
  const timing::TimingOptions options{.conditions = {settings_.cold},
                                      .repeat = settings_.repeat,
                                      .comparisons = comparisons,
                                      .seed = settings_.seed,
                                      .timeout_s = settings_.timeout_s};
  const bool is_paired = record.baseline && record.baseline_error.empty();
  const device::Workload baseline =
      is_paired ? simulation.round_trip(entry.baseline->main()) : device::Workload{};
  const timing::Timed timed =
      timing::time_workloads(device_, simulation.round_trip(entry.candidate.main()),
                             is_paired ? &baseline : nullptr, options);
  const u32 steps = 2 * entry.candidate.depth();
  const artifact::Timing step = per_step(timed.candidate, steps);
  record.candidate->timing = step;
  if (is_paired) record.baseline->timing = per_step(*timed.baseline, steps);
  record.speed = timed.speed;

  // The ceiling is the machine's, so it is never built by the toolchain under test.
  if (!copy_)
    copy_ = build_kernel(copy_kernel(problem_.side), *toolchain::make_toolchain("ptxas"), arch_,
                         settings_.build_timeout_s);
  const double cells = static_cast<double>(problem_.side) * problem_.side;
  record.extra.set("step_ns", Json::object({{"median", 1e3 * step.median_us},
                                            {"low", 1e3 * step.low_us},
                                            {"high", 1e3 * step.high_us}}));
  record.extra.set("cell_steps_per_s", 1e6 * cells / step.median_us);
  if (!copy_->error.empty()) return record.notes.push_back("no copy ceiling: " + copy_->error);
  const double copy_us =
      timing::time_workloads(device_, simulation.round_trip(*copy_), nullptr, options)
          .candidate.median_us /
      2;
  record.extra.set("copy_cell_steps_per_s", 1e6 * cells / copy_us)
      .set("copy_ratio", copy_us / step.median_us);
}

}  // namespace workbench::reaction
