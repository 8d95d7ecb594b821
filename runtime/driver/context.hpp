#pragma once

#include "driver/entry.hpp"

// Contexts share the one emulated device: its memory, and its sticky error.
namespace workbench::driver {

// The thread's, which the runtime makes if there is none.
CUcontext current_context();

inline void check_device(CUdevice device) { require(device == 0, CUDA_ERROR_INVALID_DEVICE); }
int device_attribute(CUdevice_attribute attribute);

inline constexpr int least_priority = 0, greatest_priority = -5;

}  // namespace workbench::driver
