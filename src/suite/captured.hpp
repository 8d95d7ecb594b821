#pragma once

#include "infer/plan.hpp"
#include "suite/job.hpp"
#include "verify/device_buffers.hpp"
#include "workload/reference.hpp"

// What a captured launch needs beyond any other call that is given.
namespace workbench::suite {

// Gives the parts of its memory their types, and says what may be blamed on the candidate.
void plan_captured(const Job& job, infer::Plan& plan);

// What the code of a captured launch says of the memory at an address that it points to.
struct Hints {
  std::optional<workload::Type> type;
  bool is_type_guessed = false;
  bool has_free_order = false;  // it uses the results of atomics
};
Hints find_hints(const workload::Manifest& captured, u64 address);

// The launch's data with garbage in those parts that the recorded code only writes, and what it
// makes of that. Nothing where there are none, or the memory is large.
std::optional<workload::Data> with_garbage_in_outputs(const Job& job,
                                                      verify::DeviceBuffers& buffers,
                                                      const workload::Data& data);

// The recorded machine code, in the recorded launch.
verify::Subject recorded_subject(const Job& job);

// Whether the jobs hold so much captured memory that they should not run side by side.
bool has_large_capture(const std::vector<Job>& jobs);

}  // namespace workbench::suite
