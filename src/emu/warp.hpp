#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "emu/device_names.hpp"
#include "emu/lanes.hpp"
#include "emu/program.hpp"
#include "emu/scoreboard.hpp"
#include "emu/tracked_memory.hpp"
#include "emu/unwritten.hpp"

namespace workbench::emu {

struct Block;
struct Cluster;
struct Grid;

using FaultKind = device::Fault::Kind;
using Cause = device::Fault::Cause;

// Lanes that stand at the same step while others of their warp run.
struct Path {
  enum class Wait : u8 {
    nothing,
    convergence,  // BSYNC, for `members`
    warp,         // WARPSYNC, for `members`
    exclusive,    // the same, and lanes with other members must not come along
    collective,   // WARPSYNC.COLLECTIVE, for `members`
    own_warp,     // BAR, for the rest of the warp to get there
    block,        // BAR, for the other warps
    cluster,
  };

  LaneMask lanes = 0;
  u32 next = 0;
  Wait wait = Wait::nothing;
  u8 barrier = 0;
  LaneMask members = 0;
};

// Asynchronous work that a wait on a scoreboard barrier completes: all of the stream's up to a
// time.
struct WorkGroup {
  u8 barrier;
  u16 stream;
  u32 time;
};

// The outcome of the last BAR.RED.
struct BarrierVote {
  u32 count = 0;
  bool passed = false;
};

// A warp's storage. A block reuses it for one warp after another.
struct Warp {
  explicit Warp(Block& block);
  void start(u32 index_in_block);

  Registers registers() { return {rows.data(), predicates.data()}; }
  u32 thread(unsigned lane) const { return index * warp_size + lane; }
  Recall& recall() { return *(recalled ? recalled : recalled = std::make_unique<Recall>()); }

  const Grid& grid;
  const Program& program;
  Block& block;
  Cluster& cluster;
  u32 index = 0;
  u16 agent = 0;  // its index in the cluster

  std::vector<Row> rows;
  std::array<LaneMask, 16> predicates{};
  Unwritten unwritten;

  LaneMask live = 0;       // not yet exited
  LaneMask active = 0;     // on the running path
  LaneMask executing = 0;  // and passing the guard
  u32 next = 0;            // the running path's next step
  s32 patience = 0;        // branches left before the running path must give way
  LaneMask yielded = 0;    // lanes that have said that they may be waiting for others
  std::vector<Path> paths;
  Row after_collective{};  // the step at which each lane goes on

  Stacks stacks;
  Scoreboard scoreboard;
  BarrierVote vote;
  LaneMask at_cluster_barrier = 0;  // arrived, in the phase that is under way
  u64 clock_readings = 0;

  Knowledge knowledge;  // its own clock is the time of the last sync of all its lanes
  LaneClocks lane_clocks;
  std::unique_ptr<Recall> recalled;
  u16 copy_stream = 0, bulk_stream = 0;
  u32 held_registers = 0;  // by each lane
  u32 copies_shared_at =
      0;  // its copies up to then were waited for, and its lanes have synced since
  std::vector<WorkGroup> groups;
  bool closes_products = false;  // a group ends with the warpgroup MMA at which it waits

  std::vector<Row> saved_rows;  // scratch: results as they were, for the lanes that sit out
  std::array<LaneMask, 16> saved_predicates{};
};

// "thread 3", or "thread (3,1,0)" in a block of more dimensions.
std::string describe_thread(const Grid& grid, u32 thread);

// A step, as that thread of the warp's block executed it.
device::Site site_of(const Warp& warp, u32 step, std::optional<u32> thread);

// Names the instruction, its offset, the thread and the cause.
device::Fault make_fault(const Step& step, const Warp& warp, unsigned lane, FaultKind kind,
                         std::string_view reason, Cause cause, std::optional<device::Site> other);

// Ends the launch with that.
[[noreturn]] void fail(const Step& step, const Warp& warp, unsigned lane, FaultKind kind,
                       std::string_view reason, Cause cause = Cause::unknown,
                       std::optional<device::Site> other = {});

}  // namespace workbench::emu
