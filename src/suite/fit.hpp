#pragma once

#include "device/device.hpp"

namespace workbench::suite {

// Why that GPU and its driver cannot run what a release of CUDA builds, or nothing. `release` is
// like "13.0.88", or empty for a toolchain that is not NVIDIA's.
std::optional<std::string> misfit(std::string_view release, const device::Info& gpu);

}  // namespace workbench::suite
