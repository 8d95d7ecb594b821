#include "stress/specimen.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "workload/inputs.hpp"

namespace workbench::stress {
namespace {

using artifact::Verdict;
using workload::Argument;
using workload::Outputs;

// A float atomic, or one from which locks and float atomics are made.
bool is_order_dependent(std::string_view line) {
  const std::size_t at = std::min(line.find("atom."), line.find("red."));
  if (at == std::string_view::npos) return false;
  const std::string_view opcode = line.substr(at, line.find_first_of(" \t", at) - at);
  return std::ranges::any_of(std::array{".f16", ".bf16", ".f32", ".f64", ".cas", ".exch"},
                             [&](const char* part) { return contains(opcode, part); });
}

bool gives_same_bits(const Job& job) {
  const std::string& ptx = job.candidate->module->build.ptx;
  return job.manifest->rules.unordered.empty() && !ptx.empty() &&
         std::ranges::none_of(split_lines(ptx), is_order_dependent);
}

// One launch has one poison, so an element counts as unwritten only where that is expected.
void mark_unwritten(const Argument& argument, const workload::Output& expected,
                    workload::Output& got) {
  const u64 poison = workload::poison_bits(argument.type, 0);
  got.unwritten = expected.unwritten;
  for (u64 i = 0; i < got.unwritten.size(); ++i)
    if (workload::load(argument.type, got.bytes, i) != poison) got.unwritten[i] = false;
  got.forget_if_all_written();
}

std::string describe_changed_bits(const std::vector<Argument>& arguments, const Outputs& now,
                                  const Outputs& first) {
  std::size_t at = 0;
  while (now[at].bytes == first[at].bytes) ++at;
  const workload::Type type = arguments[at].type;
  const u64 byte =
      std::ranges::mismatch(now[at].bytes, first[at].bytes).in1 - now[at].bytes.begin();
  const u64 index = byte / workload::size_of(type);
  return fmt::format("argument {}, element {}: its bits changed from {:#x} to {:#x}", at, index,
                     workload::load(type, first[at].bytes, index),
                     workload::load(type, now[at].bytes, index));
}

}  // namespace

Specimen::Specimen(const Job& job, workload::Trial trial, device::Device& device, double timeout_s)
    : subject_{*job.candidate, trial.call.geometry},
      rules_(job.manifest->rules),
      trial_(std::move(trial)),
      device_(device),
      timeout_s_(timeout_s),
      is_bit_exact_(gives_same_bits(job)) {}

std::optional<Failure> Specimen::adopt_own_outputs() {
  if (trial_.expected) return std::nullopt;
  Observation seen =
      Rig(device_, trial_, device::Guard::checked, timeout_s_).observe(subject_, rules_, 4);
  if (seen.failure) return seen.failure;
  if (!workload::says_something(trial_, seen.outputs))
    return Failure{Verdict::skipped, "it has no reference, and wrote nothing or only NaN"};
  trial_.expected = std::move(seen.outputs);
  return std::nullopt;
}

void Specimen::look_for_state() {
  if (!subject_.program.has_globals()) return;
  needs_fresh_module_ = launch(true).verdict == Verdict::pass && launch(true).is_flip;
  baseline_.reset();
  first_outputs_.clear();
  release();
}

Outputs Specimen::run_once() {
  if (rig_ && needs_fresh_module_) {
    if (device_.unload(launch_.kernel))
      launch_.kernel = subject_.program.load(device_);
    else
      release();
  }
  if (!rig_)
    launch_ = rig_.emplace(device_, trial_, device::Guard::checked, timeout_s_).stage(subject_);
  else
    rig_->refill(needs_inputs_);
  device_.run({&launch_, 1}, timeout_s_);
  return rig_->read_outputs();
}

bool Specimen::has_first_bits(const Outputs& outputs) const {
  return std::ranges::equal(outputs, first_outputs_, {}, &workload::Output::bytes,
                            &workload::Output::bytes);
}

Outcome Specimen::judge(Outputs& outputs) const {
  if (baseline_ == Verdict::pass && has_first_bits(outputs)) return {};
  const auto& arguments = trial_.call.arguments;
  for (std::size_t at = 0; at < arguments.size(); ++at)
    mark_unwritten(arguments[at], (*trial_.expected)[at], outputs[at]);
  const auto difference = workload::compare(arguments, outputs, *trial_.expected, rules_);
  const Verdict verdict = difference ? Verdict::wrong : Verdict::pass;
  if (verdict == baseline_ && is_bit_exact_ && !first_outputs_.empty() && !has_first_bits(outputs))
    return {Verdict::flaky, describe_changed_bits(arguments, outputs, first_outputs_)};
  return {verdict, difference ? describe(*difference) : ""};
}

Outcome Specimen::observe(bool check_inputs, Outputs& outputs) {
  try {
    outputs = run_once();
    Outcome outcome = judge(outputs);
    if (check_inputs || needs_inputs_ || outcome.verdict != Verdict::pass)
      if (const auto failure = rig_->find_changed_input())
        return {failure->verdict, failure->reason};
    return outcome;
  } catch (const device::Fault& fault) {
    release();
    const auto [verdict, reason] = failure_of(fault);
    return {.verdict = verdict, .reason = reason, .was_reset = true};
  }
}

Outcome Specimen::launch(bool check_inputs) {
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
