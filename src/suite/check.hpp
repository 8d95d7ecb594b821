#pragma once

#include "suite/plan.hpp"

namespace workbench::suite {

// Runs the job, times it where the settings ask, and completes its record. `comparisons` is the
// number of kernels in the run. Gives the device's description. Throws an Error from the reference.
Json check_job(Job& job, std::vector<workload::Case> given, Devices& devices,
               const Settings& settings, u32 comparisons);

}  // namespace workbench::suite
