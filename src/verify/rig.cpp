#include "verify/rig.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "workload/inputs.hpp"

namespace workbench::verify {
namespace {

using artifact::Verdict;
using workload::Argument;
using workload::Outputs;
using Arguments = std::vector<Argument>;
using Role = Argument::Role;

bool any_poison_left(const Arguments& arguments, const Outputs& outputs) {
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const Argument& argument = arguments[at];
    const u64 poison = workload::poison_bits(argument.type, 0);
    for (u64 i = 0; argument.role == Role::out && i < argument.count; ++i)
      if (workload::load(argument.type, outputs[at].bytes, i) == poison) return true;
  }
  return false;
}

// An element was not written if it kept the poison of the first launch and that of its own. Those
// of the latest launch are then given the first poison, so that equal outputs are equal bytes.
void mark_unwritten(const Argument& argument, workload::Output& first, workload::Output& latest,
                    std::size_t run) {
  const workload::Type type = argument.type;
  const u64 first_poison = workload::poison_bits(type, 0);
  const u64 own_poison = workload::poison_bits(type, static_cast<int>(run % 2));
  if (run == 1 ? latest.bytes == first.bytes : first.unwritten.empty()) return;
  latest.unwritten.resize(argument.count);
  for (u64 i = 0; i < argument.count; ++i) {
    const bool suspect =
        run == 1 ? workload::load(type, first.bytes, i) == first_poison : first.unwritten[i];
    if (!suspect || workload::load(type, latest.bytes, i) != own_poison) continue;
    latest.unwritten[i] = true;
    workload::store(type, latest.bytes, i, first_poison);
  }
  latest.forget_if_all_written();
  if (run == 1) first.unwritten = latest.unwritten;
}

std::optional<Failure> find_disagreement(const Arguments& arguments,
                                         const std::vector<Outputs>& runs,
                                         const workload::Rules& rules) {
  const auto differ = [&](std::size_t later, std::size_t earlier) {
    return workload::compare(arguments, runs[later], runs[earlier], rules);
  };
  std::optional<workload::Difference> first;
  bool follows_poison = true;
  for (std::size_t run = 1; run < runs.size(); ++run) {
    if (!first) first = differ(run, 0);
    if (run >= 2 && differ(run, run - 2)) follows_poison = false;
  }
  if (!first) return std::nullopt;
  const std::string where = fmt::format("argument {}, element {}", first->argument, first->index);
  if (follows_poison && runs.size() >= 4 && arguments[first->argument].role == Role::out)
    return Failure{Verdict::wrong, where +
                                       " depends on what the output held before the launch; "
                                       "if the kernel is meant to read it, declare it inout:"};
  return Failure{Verdict::flaky,
                 fmt::format("{}: one launch gave {}, another {} ({} of {} differ)", where,
                             first->expected, first->got, first->count, first->total)};
}

}  // namespace

Failure failure_of(const device::Fault& fault) {
  switch (fault.kind) {
    case device::Fault::Kind::crash: return {Verdict::crash, fault.what()};
    case device::Fault::Kind::timeout: return {Verdict::timeout, fault.what()};
    case device::Fault::Kind::hazard: return {Verdict::wrong, fault.what()};
    default: return {Verdict::skipped, fault.what()};
  }
}

std::string describe(const workload::Difference& difference) {
  return fmt::format("argument {}, element {}: got {}, expected {} ({} of {} differ{}{})",
                     difference.argument, difference.index, difference.got, difference.expected,
                     difference.count, difference.total,
                     difference.tolerance.empty() ? "" : " beyond ", difference.tolerance);
}

Rig::Rig(device::Device& device, const workload::Trial& trial, device::Guard guard, double timeout_s)
    : device_(device), reset_(device), trial_(trial), guard_(guard), timeout_s_(timeout_s) {}

void Rig::fill(const std::vector<Bytes>& inputs, int poison) {
  const Arguments& arguments = trial_.call.arguments;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const Argument& argument = arguments[at];
    if (at == buffers_.size())
      buffers_.push_back(argument.is_buffer() ? device_.allocate(argument.size_bytes(), guard_,
                                                                 fmt::format("argument {}", at))
                                              : device::Buffer{});
    if (argument.role == Role::out && poison != 0)
      device_.write(buffers_[at], workload::poisoned(argument, poison));
    else if (argument.is_buffer())
      device_.write(buffers_[at], inputs[at]);
  }
}

device::Launch Rig::launch_of(const Subject& subject, const std::vector<Bytes>& inputs,
                              device::KernelId kernel) const {
  std::vector<Bytes> values(inputs.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (trial_.call.arguments[at].is_buffer())
      append_value(values[at], buffers_[at].address);
    else
      values[at] = inputs[at];
  }
  const auto& [grid, block, shared_bytes] = subject.geometry;
  return {kernel, grid, block, shared_bytes, subject.program.pack(values)};
}

device::Launch Rig::stage(const Subject& subject) {
  fill(trial_.inputs, 0);
  return launch_of(subject, trial_.inputs, subject.program.load(device_));
}

void Rig::launch(const Subject& subject, const std::vector<Bytes>& inputs, int poison) {
  throw_if_interrupted();
  const Program& program = subject.program;
  try {
    fill(inputs, poison);
    auto copy = std::ranges::find(loaded_, program.kernel, &decltype(loaded_)::value_type::first);
    // What a launch leaves in the module's variables must not reach the next.
    if (copy == loaded_.end() || program.has_globals())
      copy = loaded_.emplace(loaded_.end(), program.kernel, program.load(device_));
    const device::Launch launch = launch_of(subject, inputs, copy->second);
    device_.run({&launch, 1}, timeout_s_);
  } catch (const device::Fault&) {
    buffers_.clear();
    loaded_.clear();
    throw;
  }
}

void Rig::refill(bool with_inputs) {
  for (std::size_t at = 0; at < buffers_.size(); ++at) {
    const Argument& argument = trial_.call.arguments[at];
    if (with_inputs ? argument.is_buffer() : argument.is_written())
      device_.write(buffers_[at], trial_.inputs[at]);
  }
}

Outputs Rig::read_outputs() {
  Outputs outputs(buffers_.size());
  for (std::size_t at = 0; at < outputs.size(); ++at)
    if (trial_.call.arguments[at].is_written()) outputs[at].bytes = device_.read(buffers_[at]);
  return outputs;
}

std::optional<Failure> Rig::find_changed_input() {
  for (std::size_t at = 0; at < buffers_.size(); ++at) {
    const Argument& argument = trial_.call.arguments[at];
    if (argument.role != Role::in) continue;
    const Bytes now = device_.read(buffers_[at]);
    if (now == trial_.inputs[at]) continue;
    const auto byte = std::ranges::mismatch(now, trial_.inputs[at]).in1 - now.begin();
    return Failure{Verdict::wrong, fmt::format("it changed argument {}, an input, at element {}; "
                                               "if it is meant to, declare it inout:",
                                               at, byte / workload::size_of(argument.type))};
  }
  return std::nullopt;
}

Observation Rig::observe(const Subject& subject, const workload::Rules& rules, int launches) {
  constexpr double patience_s = 0.25;
  constexpr std::size_t launches_to_explain = 4;
  const Arguments& arguments = trial_.call.arguments;
  Observation seen;
  std::vector<Outputs> runs;
  const auto launch_again = [&] {
    launch(subject, trial_.inputs, static_cast<int>(runs.size() % 2));
    runs.push_back(read_outputs());
    for (std::size_t at = 0; runs.size() > 1 && at < arguments.size(); ++at)
      if (arguments[at].role == Role::out)
        mark_unwritten(arguments[at], runs[0][at], runs.back()[at], runs.size() - 1);
  };
  try {
    const double deadline_s = now_s() + patience_s;
    launch_again();
    seen.failure = find_changed_input();
    if (launches > 1 || any_poison_left(arguments, runs[0])) launch_again();
    while (std::ssize(runs) < launches && now_s() < deadline_s) launch_again();
    if (!seen.failure && find_disagreement(arguments, runs, rules)) {
      while (runs.size() < launches_to_explain) launch_again();
      seen.failure = find_disagreement(arguments, runs, rules);
    }
  } catch (const device::Fault& fault) {
    return {.failure = failure_of(fault)};
  }
  for (std::size_t at = 0; at < arguments.size(); ++at)
    for (std::size_t run = 1; run < runs.size() && std::ranges::count(rules.unordered, at) == 0;
         ++run)
      runs[0][at].noise = std::max(
          runs[0][at].noise, workload::largest_gap(arguments[at].type, runs[0][at], runs[run][at]));
  seen.outputs = std::move(runs[0]);
  return seen;
}

Outputs Rig::outputs_for(const Subject& subject, const std::vector<Bytes>& inputs) {
  launch(subject, inputs, 0);
  return read_outputs();
}

u64 Rig::probe(const Subject& subject, const std::vector<Bytes>& inputs, std::size_t argument,
               u64 index) {
  launch(subject, inputs, 0);
  const workload::Type type = trial_.call.arguments[argument].type;
  const u64 size = workload::size_of(type);
  return workload::load(type, device_.read({buffers_[argument].address + index * size, size}), 0);
}

std::vector<device::Buffer> Rig::buffers_in_role(Role role) const {
  std::vector<device::Buffer> found;
  for (std::size_t at = 0; at < buffers_.size(); ++at)
    if (trial_.call.arguments[at].role == role) found.push_back(buffers_[at]);
  return found;
}

}  // namespace workbench::verify
