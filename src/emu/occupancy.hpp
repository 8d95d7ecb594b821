#pragma once

#include "base/counts.hpp"
#include "emu/module.hpp"

namespace workbench::emu {

// For a launch whose block fits a multiprocessor.
Occupancy occupancy_of(const Module& module, const device::Launch& launch);

}  // namespace workbench::emu
