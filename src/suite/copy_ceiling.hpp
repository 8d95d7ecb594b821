#pragma once

#include "device/device.hpp"
#include "suite/settings.hpp"

namespace workbench::suite {

// The GB/s of a plain copy that reads half of so many bytes and writes the other half, timed as the
// settings time a kernel. So it meets the same caches, and the same cost of a launch. Nothing where
// there is no ptxas, or no room on the GPU.
std::optional<double> measure_copy_ceiling(device::Device& gpu, u64 bytes,
                                           const Settings& settings);

}  // namespace workbench::suite
