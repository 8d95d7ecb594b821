#pragma once

#include "infer/oracle_blocks.hpp"

namespace workbench::infer {

// One launch of the candidate, on one of the oracle's cases.
struct Attempt {
  enum class Outcome { matches, race, misaligned, unfit, differs };

  const LaunchRule* rule = nullptr;
  const Rehearsal* against = nullptr;
  workload::Geometry geometry;
  Survey survey;
  Outcome outcome = Outcome::differs;

  bool matches() const { return outcome == Outcome::matches; }
};

// In the order of its rules, but for those that no device would launch.
std::vector<Attempt> attempt_each_rule(const Side& candidate, const OracleBlocks& blocks);

// In the oracle's launch.
Attempt attempt_inherited(const Side& candidate, const OracleBlocks& blocks);

}  // namespace workbench::infer
