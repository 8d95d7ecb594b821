#include "infer/refit.hpp"

#include "infer/relaunch.hpp"
#include "suite/plan.hpp"

namespace workbench::infer {
namespace {

using artifact::Verdict;

struct Relaunch {
  workload::Geometry geometry;
  workload::Outputs outputs;
};

bool ended_in(const Observation& seen, Verdict verdict) {
  return seen.failure && seen.failure->verdict == verdict;
}

// The launch that was seen and the others that may suit the kernel, without those that fail.
std::vector<Relaunch> relaunch(Rig& rig, const Subject& subject, const Observation& seen,
                               const workload::Rules& rules) {
  std::vector<Relaunch> results;
  if (!seen.failure) results.push_back({subject.geometry, seen.outputs});
  for (const auto& geometry :
       workload::other_geometries(usage_of(subject.program), *subject.program.kernel,
                                 subject.geometry, ended_in(seen, Verdict::crash))) {
    Observation again = rig.observe({subject.program, geometry}, rules, 1);
    if (ended_in(again, Verdict::timeout)) break;
    if (!again.failure) results.push_back({geometry, std::move(again.outputs)});
  }
  return results;
}

bool is_open(const workload::GeometryChoice& choice) { return !choice.grid && !choice.block; }

}  // namespace

std::optional<Launches> find_fitting_launches(Rig& rig, const Evidence& evidence, const Job& job,
                                              const Settings& settings) {
  if (!is_open(job.manifest->geometry) || ended_in(evidence.of_candidate, Verdict::timeout))
    return std::nullopt;
  const workload::Trial& trial = rig.trial();
  const workload::Rules& rules = job.manifest->rules;
  const auto ours = relaunch(rig, evidence.candidate, evidence.of_candidate, rules);
  const auto matching = [&](const workload::Outputs& expected) -> const Relaunch* {
    for (const Relaunch& each : ours)
      if (!workload::compare(trial.call.arguments, each.outputs, expected, rules)) return &each;
    return nullptr;
  };

  if (const Relaunch* fit =
          matching(trial.expected ? *trial.expected : evidence.of_baseline.outputs)) {
    if (!evidence.baseline || !is_edit(settings)) return Launches{fit->geometry};
    return Launches{fit->geometry, evidence.baseline->geometry};
  }
  if (trial.expected || ours.empty() || !is_open(settings.baseline.geometry)) return std::nullopt;
  for (const auto& theirs : relaunch(rig, *evidence.baseline, evidence.of_baseline, rules))
    if (const Relaunch* fit = matching(theirs.outputs))
      return Launches{fit->geometry, theirs.geometry};
  return std::nullopt;
}

}  // namespace workbench::infer
