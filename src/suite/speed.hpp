#pragma once

#include "suite/settings.hpp"
#include "timing/timing.hpp"
#include "verify/check.hpp"

namespace workbench::suite {

// For buffers that have been filled.
timing::TimingOptions timing_options(const verify::DeviceBuffers& buffers, const Settings& settings,
                                     u32 comparisons);

// Times the sides against each other, and gives the record their times, or says what kept it from
// that. `comparisons` is the number of kernels in the run.
void measure_speed(device::Device& device, const workload::Case& which,
                   const verify::Inputs& inputs, const verify::Sides& sides,
                   const Settings& settings, u32 comparisons, artifact::Record& record);

}  // namespace workbench::suite
