#include "verify/rounding.hpp"

#include <cmath>

#include "base/random.hpp"

namespace workbench::verify {
namespace {

using workload::Argument;
using workload::Outputs;
using workload::Type;

constexpr int nudges = 8;         // launches
constexpr u64 largest_nudge = 3;  // in units of the last place
constexpr double margin = 4;

double value_at(Type type, const Bytes& bytes, u64 index) {
  return workload::float_value(type, workload::load(type, bytes, index));
}

std::vector<Bytes> nudged_inputs(const workload::Trial& trial, Type type, Random& random) {
  std::vector<Bytes> inputs = trial.inputs;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const Argument& argument = trial.call.arguments[at];
    if (argument.type != type || argument.role == Argument::Role::out || !argument.given.empty())
      continue;
    for (u64 i = 0; i < argument.count; ++i) {
      const u64 bits = workload::load(type, inputs[at], i);
      if (const u64 next = bits + random.below(2 * largest_nudge + 1) - largest_nudge;
          std::isfinite(workload::float_value(type, next & workload::all_bits(type))))
        workload::store(type, inputs[at], i, next);
    }
  }
  return inputs;
}

// The expected outputs, but with `got` wherever a nudge moves the baseline about as far.
Outputs with_excuses(Rig& rig, const Subject& baseline, const Outputs& got, const Outputs& expected,
                     Type type) {
  const auto& arguments = rig.trial().call.arguments;
  Outputs excused = expected;
  Random random(1);
  for (int nudge = 0; nudge < nudges; ++nudge) {
    const Outputs moved = rig.outputs_for(baseline, nudged_inputs(rig.trial(), type, random));
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (!arguments[at].is_written() || arguments[at].type != type) continue;
      for (u64 i = 0; i < arguments[at].count; ++i) {
        const double usual = value_at(type, expected[at].bytes, i);
        const double reach = margin * std::abs(value_at(type, moved[at].bytes, i) - usual);
        if (std::isfinite(reach) && std::abs(value_at(type, got[at].bytes, i) - usual) <= reach)
          workload::store(type, excused[at].bytes, i, workload::load(type, got[at].bytes, i));
      }
    }
  }
  return excused;
}

u64 count_changed(Type type, const Bytes& before, const Bytes& after) {
  u64 count = 0;
  for (u64 i = 0; i < before.size() / workload::size_of(type); ++i)
    count += workload::load(type, before, i) != workload::load(type, after, i) ? 1 : 0;
  return count;
}

}  // namespace

Rounding weigh_rounding(Rig& rig, const Subject& baseline, const Outputs& got,
                        const Outputs& expected, const workload::Rules& rules,
                        const workload::Difference& difference) {
  const workload::Trial& trial = rig.trial();
  const std::size_t at = difference.argument;
  const Type type = trial.call.arguments[at].type;
  // The last bit of a narrower float is as large as the faults that are looked for.
  if ((type != Type::f32 && type != Type::f64) || rules.rtol || rules.atol ||
      !rules.unordered.empty())
    return Rounding::not_to_blame;

  std::optional<workload::Difference> rest;
  try {
    rest = workload::compare(trial.call.arguments, got,
                            with_excuses(rig, baseline, got, expected, type), rules);
  } catch (const device::Fault&) {
    return Rounding::not_to_blame;
  }
  const bool are_few =
      10 * difference.count <= count_changed(type, trial.inputs[at], expected[at].bytes);
  if (!rest) return are_few ? Rounding::explains_a_few : Rounding::swamps_it;
  const bool explains_most = rest->argument == at && 2 * rest->count < difference.count;
  return explains_most && !are_few ? Rounding::swamps_it : Rounding::not_to_blame;
}

}  // namespace workbench::verify
