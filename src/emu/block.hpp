#pragma once

#include <map>
#include <memory>
#include <vector>

#include "emu/grid.hpp"
#include "emu/races.hpp"
#include "emu/warp.hpp"

namespace workbench::emu {

inline constexpr u32 named_barriers = 16, warps_in_group = 4, most_warpgroups = 8;

// One of a block's named barriers, or that at which the warps of a warpgroup meet.
struct Barrier {
  enum class Mode : u8 { sync, arrive, count, all, any };

  void clear();

  u32 expected_threads = 0;  // 0 for all that have not exited
  u32 arrived_warps = 0;
  std::vector<Warp*> waiting;
  Knowledge knowledge;
  Mode mode = Mode::sync;
  u32 votes_for = 0, votes_against = 0;
};

// What an mbarrier passes on. Its counts are in shared memory.
struct BarrierObject {
  Knowledge arrivals, completed;
  u16 stream = 0;  // of the copies that report to it
  Moment initialised{};
};

// A block's storage, which is reused for one block after another.
struct Block {
  Block(Cluster& cluster, u32 rank_in_cluster);
  void start();
  bool finished() const { return live_warps == 0; }

  const Grid& grid;
  Cluster& cluster;
  u32 rank;
  u64 index = 0;
  device::Dim3 position;

  TrackedMemory shared;
  SharedShadow shadow;
  // Its warps may be ordering themselves by flags, which machine code does not tell from plain
  // accesses. It lasts until they all pass a barrier.
  bool may_signal = false;
  std::array<Barrier, named_barriers + most_warpgroups> barriers;
  u32 barriers_in_use = 0;               // a bit for each that a warp has arrived at
  std::map<u32, BarrierObject> objects;  // by address
  std::array<u16, most_warpgroups> product_streams{};

  u64 shared_reach = 0;          // the end of the furthest access to shared memory, over all blocks
  std::vector<u32> early_reads;  // of shared bytes that were not yet written, for a survey

  u32 free_registers = 0;  // that its warps have given up, counted for one lane
  u32 started_warps = 0, live_warps = 0;
  std::vector<std::unique_ptr<Warp>> running, spare;
};

// Gives each warp a turn. False where none of them could move.
bool run_turn(Block& block);

// All live lanes of the warp have reached the barrier at which `path` is parked.
void arrive_at_barrier(Warp& warp, const Path& path);

[[noreturn]] void fail_deadlocked(const Block& block);

}  // namespace workbench::emu
