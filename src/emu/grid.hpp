#pragma once

#include <vector>

#include "emu/device.hpp"
#include "emu/module.hpp"
#include "emu/program.hpp"

namespace workbench::emu {

class Watch;

// One launch: all that its blocks have in common. Only global memory changes while they run.
struct Grid {
  Grid(const Module& module, const Program& program, const device::Launch& launch,
       GlobalMemory& memory, const Options& options, Watch* watch = nullptr);

  bool finds_races() const;

  const Module& module;
  const Program& program;
  GlobalMemory& memory;
  const Options& options;
  Watch* watch;  // null unless it is a survey

  device::Dim3 shape, block_shape;
  u32 warps_in_block;
  u32 shared_end;
  ConstantBanks banks;
  std::vector<std::array<Row, 3>> thread_positions;  // x, y and z, for each warp of a block
};

device::Dim3 position_in(device::Dim3 shape, u64 index);

// Runs every block, and gives the number of warp instructions that they took.
// Throws the Fault of the lowest block that has one.
u64 run_grid(const Grid& grid, double deadline_s);

}  // namespace workbench::emu
