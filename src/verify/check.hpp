#pragma once

#include "verify/decide.hpp"
#include "verify/device_buffers.hpp"
#include "workload/reference.hpp"

// Takes one case from its inputs to its decision: observe both sides, then decide.
namespace workbench::verify {

struct Sides {
  Subject candidate;
  std::optional<Subject> baseline;
  bool is_same_code = false;
  std::string why_no_baseline;
};

struct CheckOptions {
  double timeout_s = 10;
  // A GPU then repeats its launches to see whether they differ, and member masks are checked.
  bool is_first_round = true;
  // Also surveys the kernels that have a surveyor, for coverage. On
  // a GPU, the races and stray accesses that the emulator sees then count too.
  bool looks_closely = false;
  bool interprets = false;  // the candidate's PTX is an oracle, in place of a baseline
  // What is already known of this case: the candidate's `second_opinion`, and the baseline's run.
  const Observation* opinion = nullptr;
  const Observation* baseline = nullptr;
};

struct Checked {
  Decision decision;
  Observation candidate, baseline;
};

// What the emulator can prove and a GPU may well forgive.
Observation second_opinion(const Case& which, const Subject& subject, const Inputs& inputs);

// `buffers` are on `device`, for this case or one that differs only in its seed.
Checked check_case(device::Device& device, DeviceBuffers& buffers, const Sides& sides,
                   const workload::Data& data, const Rules& rules, const CheckOptions& options);

// Adds what takes more runs to find, for the one failure that is reported: the inputs behind a
// wrong element and the store that wrote it, or the instruction that faulted on a GPU.
void explain(Decision& decision, DeviceBuffers& buffers, const Sides& sides,
             const workload::Data& data);

}  // namespace workbench::verify
