#pragma once

#include <string>

#include "reaction/model.hpp"
#include "workload/case.hpp"

// PTX for one side and one set of rates. None of it needs the side to be a multiple of anything.
namespace workbench::reaction {

struct Generated {
  std::string entry, ptx;
  workload::Geometry geometry;
  u32 band_depth = 0;  // where each block walks down a band of rows: the steps that it takes
};

// One step, a thread for each cell.
Generated plain_kernel(u32 side, const Rates& rates);
// One step, a thread for a tile of cells, 16 bytes to a load where the side allows.
Generated vector_kernel(u32 side, const Rates& rates);
// Moves both fields and computes nothing: the ceiling for any kernel that takes one step.
Generated copy_kernel(u32 side);

// `depth` steps for one trip through memory.
Generated fused_kernel(u32 side, const Rates& rates, u32 depth);

struct LaunchShape {
  workload::Geometry geometry;
  u32 rows = 0;  // the kernel's last argument
};

// Bands are made for as many warps as the device holds at once, which their registers decide.
LaunchShape launch_shape(const Generated& kernel, u32 side, u32 registers, u32 multiprocessors);

}  // namespace workbench::reaction
