#pragma once

#include "infer/probe.hpp"
#include "verify/decide.hpp"

// Proposes the cases for a kernel whose call the user has not given in full. Guessing ends here:
// what is handed over is fixed.
namespace workbench::infer {

struct PlannedCase {
  Case which;
  verify::Rules rules;
  verify::Purpose purpose = verify::Purpose::given;
  u32 rounds = 1;                         // with successive seeds
  std::optional<verify::Failure> mended;  // what these sizes show of the baseline
};

struct Plan {
  std::vector<PlannedCase> cases;
  std::string why_undecided;  // not even if every case passes
  std::optional<PlannedCase> for_timing;
  std::string why_no_speed;  // though each side may still be timed
  std::vector<std::string> notes;
  std::optional<verify::Failure> mended;
};

struct Request {
  const workload::Manifest& manifest;
  const Case* given = nullptr;  // where only the launch is open
  Kernel candidate;
  std::optional<Kernel> baseline;
  bool is_edit = false;
  u64 seed = 0;
  double timeout_s = 0;                      // for a reference
  u32 multiprocessors = 0;                   // of the GPU that will time it, if one will
  std::vector<workload::Size> timing_sizes;  // of a rival's timing case, to be taken as they are
};

// Throws an Error for a given argument that does not fit the kernel.
Plan plan_cases(const Request& request);

}  // namespace workbench::infer
