#include "stress/resident_kernel.hpp"

#include <algorithm>

#include "workload/inputs.hpp"

namespace workbench::stress {
namespace {

using artifact::Verdict;
using workload::Buffer;
using workload::Output;
using workload::Outputs;

bool gives_same_bits(const suite::Job& job, const workload::Case& which,
                     const verify::Subject& subject) {
  return std::ranges::none_of(which.buffers, &Buffer::is_unordered) &&
         std::ranges::none_of(subject.programs, [&](const verify::Program& program) {
           return signature_of(program, job.compilations[0]).is_order_dependent;
         });
}

// One launch has one poison, so an element counts as unwritten only where that is expected.
void mark_unwritten(const Buffer& buffer, const Output& expected, Output& got) {
  const u64 poison = poison_bits(buffer.type, 0);
  got.unwritten = expected.unwritten;
  for (u64 i = 0; i < got.unwritten.size(); ++i)
    if (load(buffer.type, got.bytes, i) != poison) got.unwritten[i] = false;
  got.forget_if_all_written();
}

}  // namespace

ResidentKernel::ResidentKernel(const suite::Job& job, infer::PlannedCase planned,
                               workload::Data data, device::Device& device, double timeout_s)
    : case_(std::move(planned.which)),
      rules_(std::move(planned.rules)),
      subject_(sides_of(job, case_).candidate),
      data_(std::move(data)),
      device_(device),
      timeout_s_(timeout_s),
      is_bit_exact_(gives_same_bits(job, case_, subject_)) {
  // They are needed for every launch, so they are made once.
  for (workload::Content& input : data_.inputs)
    if (input.stored() == nullptr) input = input.whole();
}

std::optional<verify::Decision> ResidentKernel::adopt_own_outputs() {
  if (data_.expected) return std::nullopt;
  verify::Observation seen =
      verify::DeviceBuffers(device_, case_, device::Guard::checked, timeout_s_)
          .observe(subject_, data_.inputs, rules_.closeness, 4);
  if (seen.failure) return decide(case_, data_.inputs, seen, {}, rules_);
  if (!has_informative_output(case_, data_.inputs, seen.outputs))
    return verify::decide(
        {verify::Kind::undecided, "it has no reference, and wrote nothing or only NaN"});
  data_.expected = std::move(seen.outputs);
  return std::nullopt;
}

void ResidentKernel::look_for_state() {
  if (std::ranges::none_of(subject_.programs, &verify::Program::has_globals)) return;
  needs_fresh_module_ = launch(true).verdict == Verdict::pass && launch(true).is_flip;
  baseline_.reset();
  first_outputs_.clear();
  release();
}

Outputs ResidentKernel::run_once() {
  if (buffers_ && needs_fresh_module_) {
    // All its launches are of one kernel, or they could not share the variables.
    if (!case_.is_captured && device_.unload(launches_[0].kernel)) {
      const device::KernelId fresh = subject_.programs[0].load(device_);
      for (device::Launch& launch : launches_) launch.kernel = fresh;
    } else {
      release();
    }
  }
  if (!buffers_)
    launches_ = buffers_.emplace(device_, case_, device::Guard::checked, timeout_s_)
                    .stage(subject_, data_.inputs);
  else
    buffers_->refill(data_.inputs, needs_inputs_);
  device_.run(launches_, timeout_s_);
  return buffers_->read_outputs();
}

bool ResidentKernel::has_first_bits(const Outputs& outputs) const {
  return std::ranges::equal(outputs, first_outputs_, {}, &Output::bytes, &Output::bytes);
}

Outcome ResidentKernel::observe(bool check_inputs, Outputs& outputs) {
  verify::Observation seen;
  try {
    seen.outputs = run_once();
    const bool is_as_before = baseline_ == Verdict::pass && has_first_bits(seen.outputs);
    if (check_inputs || needs_inputs_ || !is_as_before)
      seen.failure = buffers_->find_changed_input(data_.inputs);
    if (is_as_before && !seen.failure) return {};
  } catch (const device::Fault& fault) {
    release();
    seen = {.failure = verify::failure_of(fault)};
  }
  for (std::size_t at = 0; at < seen.outputs.size(); ++at)
    mark_unwritten(case_.buffers[at], (*data_.expected)[at], seen.outputs[at]);
  const bool holds_bits = is_bit_exact_ && !first_outputs_.empty();
  // Once it has been right, its launch is no longer in doubt.
  const verify::Rules rules{.closeness = rules_.closeness,
                            .doubt = baseline_ ? "" : rules_.doubt,
                            .doubt_of_capture = baseline_ ? "" : rules_.doubt_of_capture};
  const verify::Decision decision = decide(case_, data_.inputs, seen,
                                           {.reference = &*data_.expected,
                                            .same_bits = holds_bits ? &first_outputs_ : nullptr,
                                            .verdict_of_those = baseline_.value_or(Verdict::pass)},
                                           rules);
  outputs = std::move(seen.outputs);
  return {.verdict = decision.verdict, .reason = decision.reason, .was_reset = !buffers_};
}

Outcome ResidentKernel::launch(bool check_inputs) {
  Outputs outputs;
  Outcome outcome = observe(check_inputs, outputs);
  needs_inputs_ = outcome.verdict != Verdict::pass;
  if (outcome.verdict == Verdict::skipped) return outcome;
  outcome.is_flip = baseline_ && outcome.verdict != baseline_;
  if (!baseline_ || (outcome.is_flip && outcome.verdict == Verdict::pass)) {
    baseline_ = outcome.verdict;
    first_outputs_ = std::move(outputs);
  }
  return outcome;
}

}  // namespace workbench::stress
