#pragma once

#include "suite/job.hpp"
#include "verify/judge.hpp"

namespace workbench::infer {

struct Launches {
  workload::Geometry candidate;
  std::optional<workload::Geometry> baseline;  // absent where it follows the candidate's
};

// A candidate that failed under an inferred launch may have been written for another, and so may
// its baseline. Gives launches under which it agrees with its oracle, if there are any.
std::optional<Launches> find_fitting_launches(Rig& rig, const Evidence& evidence, const Job& job,
                                              const Settings& settings);

}  // namespace workbench::infer
