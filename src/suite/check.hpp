#pragma once

#include "suite/memo.hpp"
#include "suite/plan.hpp"

namespace workbench::suite {

struct TimingCase {
  std::optional<workload::Case> which;
  std::string why_no_speed;  // why its time says nothing of a rival's, if so
};

// For a job that is one of several for the same problem. It is then not timed, but says how.
struct Rivalry {
  Memo& memo;
  // At which an inferred call is timed and counted. Where no rival has fixed them, they are set.
  std::vector<workload::Size> sizes;
  TimingCase timing;
};

// Runs the job, times it where the settings ask, and completes its record. `comparisons` is the
// number of kernels in the run. Gives the device's description. Throws an Error from the reference.
Json check_job(Job& job, std::vector<workload::Case> given, Devices& devices,
               const Settings& settings, u32 comparisons, Rivalry* rivalry = nullptr);

}  // namespace workbench::suite
