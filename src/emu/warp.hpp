#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "emu/lanes.hpp"
#include "emu/program.hpp"
#include "emu/scoreboard.hpp"
#include "emu/tracked_memory.hpp"
#include "emu/unwritten.hpp"

namespace workbench::emu {

struct Block;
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
  };

  LaneMask lanes = 0;
  u32 next = 0;
  Wait wait = Wait::nothing;
  u8 barrier = 0;
  LaneMask members = 0;
};

// One lane's part of a cp.async, whose data shows only after the wait for it.
struct AsyncCopy {
  u32 step, lane, address, size;
  std::array<u8, 16> data;
};

struct CopyGroup {
  u8 barrier;
  std::vector<AsyncCopy> copies;
};

// The outcome of the last BAR.RED.
struct BarrierVote {
  u32 count = 0;
  bool passed = false;
};

// A warp's storage. A block reuses it for one warp after another.
struct Warp {
  Warp(const Grid& grid, Block& block);
  void start(u32 index_in_block);

  Registers registers() { return {rows.data(), predicates.data()}; }
  u32 thread(unsigned lane) const { return index * warp_size + lane; }

  const Grid& grid;
  const Program& program;
  Block& block;
  u32 index = 0;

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
  std::vector<AsyncCopy> open_copies;
  std::vector<CopyGroup> copy_groups;
  BarrierVote vote;
  u64 clock_readings = 0;

  std::vector<Row> saved_rows;  // scratch: results as they were, for the lanes that sit out
  std::array<LaneMask, 16> saved_predicates{};
};

// "thread 3", or "thread (3,1,0)" in a block of more dimensions.
std::string describe_thread(const Grid& grid, u32 thread);

// A step, as that thread of the warp's block executed it.
device::Site site_of(const Warp& warp, u32 step, std::optional<u32> thread);

// Ends the launch, naming the instruction, its offset, the thread and the cause.
[[noreturn]] void fail(const Step& step, const Warp& warp, unsigned lane, FaultKind kind,
                       std::string_view reason, Cause cause = Cause::unknown,
                       std::optional<device::Site> other = {});

}  // namespace workbench::emu
