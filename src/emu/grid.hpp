#pragma once

#include <vector>

#include "emu/device.hpp"
#include "emu/device_names.hpp"
#include "emu/module.hpp"
#include "emu/program.hpp"
#include "emu/remarks.hpp"

namespace workbench::emu {

class Watch;
struct Cluster;
struct Worker;

// The checks that a launch has besides those that end it. Any may be null.
struct Observers {
  Remarker* remarker = nullptr;  // without it, a hazard ends the launch
  GlobalShadow* shadow = nullptr;
  Watch* watch = nullptr;  // for a survey
};

// One launch: all that its blocks have in common. Only global memory changes while they run.
struct Grid : Observers {
  Grid(const Module& module, const Program& program, const device::Launch& launch,
       GlobalMemory& memory, const Options& options, Observers observers = {});

  bool finds_races() const;
  u64 cluster_count() const { return shape.count() / cluster_shape.count(); }
  u64 block_index(u64 cluster, u32 rank) const;
  u64 cluster_of(device::Dim3 block) const;

  const Module& module;
  const Program& program;
  GlobalMemory& memory;
  const Options& options;

  device::Dim3 shape, block_shape, cluster_shape;
  u32 warps_in_block;
  u32 shared_end, shared_allotted;
  ConstantBanks banks;
  std::vector<std::array<Row, 3>> thread_positions;  // x, y and z, for each warp of a block
};

device::Dim3 position_in(device::Dim3 shape, u64 index);

// Runs the clusters [first, end) on this thread, and calls `after_turn` for each of their turns.
void run_in_order(const Grid& grid, Worker& worker, u64 first, u64 end,
                  const std::function<void(Cluster&)>& after_turn);

// Runs every block, and gives the number of warp instructions that they took.
// Throws the Fault of the lowest cluster that has one.
u64 run_grid(const Grid& grid, double deadline_s);

// For the options' meter: runs blocks from all over the grid on this thread, until they have taken
// `budget` warp instructions. Blocks that can see each other are all run.
void run_sample(const Grid& grid, u64 budget, double deadline_s);

}  // namespace workbench::emu
