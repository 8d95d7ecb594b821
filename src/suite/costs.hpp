#pragma once

#include "suite/job.hpp"
#include "verify/check.hpp"

namespace workbench::suite {

// Counts what each side costs in that case, on the emulator. A side that cannot be counted gets a
// note in the record. Sides that were timed get their rates, on `devices`' GPU.
void add_costs(Job& job, const workload::Case& which, const workload::Inputs& inputs,
               Devices& devices, const Settings& settings);

}  // namespace workbench::suite
