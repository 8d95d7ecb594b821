#pragma once

#include "verify/observation.hpp"
#include "verify/program.hpp"

// What follows from the emulator's remarks. Optimised machine code keeps no trace of most
// __syncwarp calls and member masks, so those are looked for in an unoptimised build.
namespace workbench::verify {

// One subject's run of one case. Where the run cannot be repeated, the subject has no launches.
struct Run {
  const workload::Case& which;
  const Subject& subject;
  const workload::Inputs& inputs;
  double timeout_s;
};

// Adds them to what was seen. A suspicion that the source does not bear out becomes a note at most.
void weigh_remarks(const device::Remarks& remarks, const Run& run, Observation& seen);

// For a launch of a whole program in which nothing else was found.
void weigh_lesser_remarks(const device::Remarks& remarks, const Subject& subject,
                          Observation& seen);

// A lane that is not in its own member mask.
std::optional<Failure> find_bad_mask(const Run& run);

}  // namespace workbench::verify
