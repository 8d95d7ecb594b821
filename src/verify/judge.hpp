#pragma once

#include "verify/rig.hpp"

namespace workbench::verify {

// The sides of one trial, and what they showed.
struct Evidence {
  Subject candidate;
  std::optional<Subject> baseline;
  Observation of_candidate, of_baseline;
};

// Runs the trial and sets the record's verdict, with its reason and mismatch. The oracle is the
// trial's reference, or else the baseline. Returns false where the call itself may be at fault, so
// that another guess at the arguments is worth a try.
bool judge(Rig& rig, Evidence& evidence, const workload::Rules& rules, artifact::Record& record);

}  // namespace workbench::verify
