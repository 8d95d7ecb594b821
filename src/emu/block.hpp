#pragma once

#include <memory>
#include <vector>

#include "emu/grid.hpp"
#include "emu/races.hpp"
#include "emu/warp.hpp"

namespace workbench::emu {

// One of a block's 16 barriers.
struct Barrier {
  enum class Mode : u8 { sync, arrive, count, all, any };

  u32 expected_threads = 0;  // 0 for all that have not exited
  u32 arrived_warps = 0;
  std::vector<Warp*> waiting;
  WarpClocks clocks{};
  Mode mode = Mode::sync;
  u32 votes_for = 0, votes_against = 0;
};

// A block's storage, which is reused for one block after another.
struct Block {
  Block(const Grid& grid, u64& counter);
  void start(u64 index_in_grid);
  bool finished() const { return live_warps == 0; }

  const Grid& grid;
  u64& executed;  // counts warp instructions
  u64 executed_before = 0;
  u64 index = 0;
  device::Dim3 position;

  TrackedMemory shared;
  RaceDetector races;
  std::array<Barrier, 16> barriers;
  u32 barriers_in_use = 0;  // a bit for each that a warp has arrived at

  u32 barriers_passed = 0;  // only its changes matter
  u64 shared_reach = 0;     // the end of the furthest access to shared memory, over all blocks
  u32 started_warps = 0, live_warps = 0;
  std::vector<std::unique_ptr<Warp>> running, spare;
};

// Gives each warp a turn. Throws a Fault where none of them can ever go on.
void run_turn(Block& block);

// All live lanes of the warp have reached the BAR at which `path` is parked.
void arrive_at_barrier(Warp& warp, const Path& path);

// Blames the block only if it took most of the time itself. Else the launch is just too large.
[[noreturn]] void fail_out_of_time(const Block& block);

}  // namespace workbench::emu
