#include "infer/attempt.hpp"

#include "base/parallel.hpp"

namespace workbench::infer {
namespace {

using Cause = device::Fault::Cause;
using Outcome = Attempt::Outcome;

Outcome outcome_of(const device::Fault& fault) {
  if (fault.cause == Cause::misaligned) return Outcome::misaligned;
  const bool is_unfit = fault.cause == Cause::beyond_shared_memory || fault.cause == Cause::trap ||
                        fault.cause == Cause::assertion || fault.cause == Cause::deadlock ||
                        fault.kind == device::Fault::Kind::refused;
  return is_unfit ? Outcome::unfit : Outcome::differs;
}

Attempt attempt(const Side& candidate, const OracleBlocks& blocks, const LaunchRule* rule,
                const workload::Geometry& geometry, const Rehearsal& against) {
  OracleCase made = against.made;
  CandidateLaunch launch = blocks.maker().launch_candidate(candidate.prober, made, geometry, true);
  Attempt tried{rule, &against, launch.geometry, std::move(*launch.survey)};
  if (tried.survey.fault) {
    tried.outcome = outcome_of(*tried.survey.fault);
    return tried;
  }
  const auto seen = observe_on_emulator(candidate.prober.kernel(), made.which, tried.geometry);
  std::vector<std::size_t> workspaces;
  for (std::size_t at = 0; at < made.which.buffers.size(); ++at)
    if (made.which.buffers[at].count != against.made.which.buffers[at].count ||
        blocks.maker().may_be_workspace(at))
      workspaces.push_back(at);
  if (is_race(seen, tried.survey))
    tried.outcome = Outcome::race;
  else if (seen.failure && tried.survey.is_starved)
    tried.outcome = Outcome::unfit;
  else if (!seen.failure && !tried.survey.conflict &&
           (!against.is_valid || !verify::compare(made.which, seen.outputs, against.seen.outputs,
                                                  blocks.gross(), workspaces)))
    tried.outcome = Outcome::matches;
  return tried;
}

std::optional<Attempt> attempt_rule(const Side& candidate, const OracleBlocks& blocks,
                                    const LaunchRule& rule) {
  const auto geometry = geometry_for(candidate.prober, rule, blocks.draw());
  if (!geometry) return std::nullopt;
  const Rehearsal* same = blocks.held_at(geometry->block);
  Attempt first =
      attempt(candidate, blocks, &rule, *geometry, same != nullptr ? *same : blocks.first());
  for (const Rehearsal* other : blocks.held())
    if (blocks.depends_on_block() && first.outcome == Outcome::differs && other != first.against)
      if (Attempt next = attempt(candidate, blocks, &rule, *geometry, *other); next.matches())
        return next;
  return first;
}

}  // namespace

std::vector<Attempt> attempt_each_rule(const Side& candidate, const OracleBlocks& blocks) {
  const auto& rules = candidate.learned.rules;
  std::vector<std::optional<Attempt>> tried(rules.size());
  parallel_for(rules.size(),
               [&](std::size_t i) { tried[i] = attempt_rule(candidate, blocks, rules[i]); });
  std::vector<Attempt> attempts;
  for (auto& each : tried)
    if (each) attempts.push_back(std::move(*each));
  return attempts;
}

Attempt attempt_inherited(const Side& candidate, const OracleBlocks& blocks) {
  const Rehearsal& against = blocks.first();
  return attempt(candidate, blocks, nullptr,
                 candidate.prober.kernel().given.over(against.made.geometry), against);
}

}  // namespace workbench::infer
