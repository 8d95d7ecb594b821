#include "verify/check.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "emu/device.hpp"
#include "verify/blame.hpp"
#include "verify/remarks.hpp"
#include "verify/rounding.hpp"
#include "verify/survey.hpp"

namespace workbench::verify {
namespace {

// A close look is a bonus, so it may not take long.
constexpr double second_opinion_s = 1;

bool is_proof(const Failure& failure) {
  return failure.kind == Kind::race || failure.kind == Kind::out_of_bounds ||
         failure.kind == Kind::misaligned || failure.kind == Kind::bad_mask ||
         failure.is_from_shared_memory;
}

// Null unless one PTX module has all its kernels.
const ptx::Module* ptx_of(const Subject& subject) {
  const Module& first = *subject.programs[0].module;
  const auto is_of_first = [&](const Program& each) {
    return each.module->build.ptx == first.build.ptx;
  };
  return std::ranges::all_of(subject.programs, is_of_first) ? first.ptx() : nullptr;
}

Interpretation interpret_side(const Subject& subject, const DeviceBuffers& buffers,
                              const Inputs& inputs, const Rules& rules, double timeout_s) {
  if (ptx_of(subject) == nullptr)
    return {.failure = {{Kind::unsupported, "there is no PTX for the interpreter"}}};
  if (rules.is_inferred && !is_small(buffers.which()))
    return {.failure = {{Kind::unsupported, "the case is too large for the interpreter"}}};
  std::vector<std::string> entries;
  for (const Program& program : subject.programs) entries.emplace_back(program.kernel->name);
  return interpret(*ptx_of(subject), entries, buffers.which(), inputs,
                   {buffers.addresses(), timeout_s});
}

bool are_of_one_ptx(const Sides& sides, const Rules& rules) {
  const Subject &ours = sides.candidate, &theirs = *sides.baseline;
  const auto is_same_call = [](const workload::Launch& first, const workload::Launch& second) {
    return first.geometry == second.geometry && first.arguments == second.arguments;
  };
  return !rules.is_edit && ptx_of(ours) != nullptr &&
         ours.programs[0].module->build.ptx == theirs.programs[0].module->build.ptx &&
         std::ranges::equal(ours.launches, theirs.launches, is_same_call);
}

struct Observer {
  DeviceBuffers& buffers;
  const workload::Data& data;
  const Rules& rules;
  const CheckOptions& options;
  bool is_gpu;

  // The emulator is deterministic. On a GPU, a race shows only in launches that differ.
  Observation observe(const Subject& subject, const Observation* known_opinion = nullptr) const {
    const Case& which = buffers.which();
    const bool has_settled_oracle = data.expected || options.baseline != nullptr;
    const int runs = !is_gpu || !options.is_first_round ? 1 : has_settled_oracle ? 4 : 8;
    Observation opinion;
    if (is_gpu && options.looks_closely)
      opinion =
          known_opinion != nullptr ? *known_opinion : second_opinion(which, subject, data.inputs);
    // A survey would get no further, and the GPU would wait for it.
    const bool is_long = opinion.failure && opinion.failure->kind == Kind::timeout;
    // A fault on a GPU costs a new worker, and would tell less.
    const bool is_proven = opinion.failure && is_proof(*opinion.failure);
    Observation seen =
        is_proven ? opinion : buffers.observe(subject, data.inputs, rules.closeness, runs);
    if (is_gpu) {
      seen.conflict = opinion.conflict;
      if (!is_proven) std::ranges::copy(opinion.notes, std::back_inserter(seen.notes));
      seen.is_free_of_conflicts = opinion.is_free_of_conflicts;
    }
    if (!seen.failure && options.is_first_round && (!is_gpu || options.looks_closely) &&
        is_small(which))
      seen.failure = find_bad_mask(
          {which, subject, data.inputs, is_gpu ? second_opinion_s : options.timeout_s});
    if ((options.looks_closely && is_small(which) && !is_long) || seen.conflict)
      look_closely(which, subject, data.inputs, seen);
    if (is_proven) seen.failure->reason += " (seen on the emulator)";
    return seen;
  }
};

}  // namespace

Observation second_opinion(const Case& which, const Subject& subject, const Inputs& inputs) {
  Observation seen;
  if (!subject.programs[0].surveyor || !is_small(which)) return seen;
  const auto emulator = emu::open_device();
  device::Remarks remarks;
  const double deadline_s = now_s() + second_opinion_s;
  try {
    DeviceBuffers(*emulator, which, device::Guard::checked, second_opinion_s)
        .run(subject, inputs, 0, &remarks);
  } catch (const device::Fault& fault) {
    seen.failure = failure_of(fault);
    if (now_s() > deadline_s)
      seen.notes.emplace_back(
          "the emulator ran out of time to look for races; --device emu looks at all of it");
  }
  remarks.hazard.reset();  // The GPU's own values tell whether that matters.
  weigh_remarks(remarks, {which, subject, inputs, second_opinion_s}, seen);
  return seen;
}

Checked check_case(device::Device& device, DeviceBuffers& buffers, const Sides& sides,
                   const workload::Data& data, const Rules& rules, const CheckOptions& options) {
  const Observer observer{buffers, data, rules, options, device.stopwatch() != nullptr};
  const Case& which = buffers.which();
  Checked checked;
  Oracle oracle{.reference = data.expected ? &*data.expected : nullptr,
                .baseline = sides.baseline ? &checked.baseline : nullptr,
                .is_same_code = sides.is_same_code,
                .why_no_baseline = sides.why_no_baseline};
  const bool needs_no_baseline = data.expected && sides.is_same_code;
  if (sides.baseline && !needs_no_baseline)
    checked.baseline =
        options.baseline != nullptr ? *options.baseline : observer.observe(*sides.baseline);
  // With the only oracle out of time, the candidate's wait would buy nothing.
  const auto& failure = checked.baseline.failure;
  if (data.expected || !failure || failure->kind != Kind::timeout)
    checked.candidate = observer.observe(sides.candidate, options.opinion);
  if (needs_no_baseline) checked.baseline = checked.candidate;

  Rules informed = rules;
  informed.closeness.most_read = buffers.most_read();
  Outputs reach;
  if (!data.expected && sides.baseline && !failure && !checked.candidate.failure)
    if (const auto difference = compare(which, checked.candidate.outputs, checked.baseline.outputs,
                                        informed.closeness)) {
      reach = find_reach_of_rounding(buffers, *sides.baseline, data.inputs,
                                     checked.baseline.outputs, informed.closeness, *difference);
      oracle.rounding_reach = &reach;
    }
  Interpretation meant;
  if (options.interprets || (oracle.rounding_reach != nullptr && are_of_one_ptx(sides, rules))) {
    meant = interpret_side(sides.candidate, buffers, data.inputs, rules, options.timeout_s);
    oracle.interpretation = &meant;
  }
  checked.decision = decide(which, data.inputs, checked.candidate, oracle, informed);
  return checked;
}

void explain(Decision& decision, DeviceBuffers& buffers, const Sides& sides,
             const workload::Data& data) {
  const Case& which = buffers.which();
  Subject candidate = sides.candidate;
  candidate.programs[0] = with_surveyor(candidate.programs[0]);
  artifact::Finding& finding = *decision.finding;
  if (!decision.difference) {
    if (finding.site || finding.kind == Kind::timeout) return;
    if (const auto opinion = second_opinion(which, candidate, data.inputs).failure;
        opinion && is_proof(*opinion))
      finding.site = opinion->site;
    return;
  }
  const Difference& difference = *decision.difference;
  const workload::Buffer& buffer = which.buffers[difference.buffer];
  if (buffer.is_unordered) return;
  std::vector<const Subject*> witnesses = {&sides.candidate};
  if (!data.expected && sides.baseline) witnesses.push_back(&*sides.baseline);
  if (!which.is_captured)
    decision.mismatch->inputs = inputs_behind(buffers, data.inputs, witnesses, difference);
  if (!is_small(which)) return;
  const auto surveyed =
      survey(which, candidate, data.inputs,
             {.find_writer = {{difference.buffer, difference.index * size_of(buffer.type)}}});
  if (surveyed && surveyed->writer) finding.site = to_site(*surveyed->writer);
}

}  // namespace workbench::verify
