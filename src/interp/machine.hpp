#pragma once

#include <array>
#include <memory>

#include "device/global_memory.hpp"
#include "device/order.hpp"
#include "device/shadow.hpp"
#include "interp/findings.hpp"
#include "interp/program.hpp"

// The state of a launch. One cluster of blocks runs at a time, and one of its threads.
namespace workbench::interp {

using device::Knowledge;
inline constexpr unsigned warp_size = device::lanes_in_warp;

struct Block;
struct Cluster;
struct Meeting;

// A shared or local variable, or a parameter.
struct Region {
  Space space = Space::local;
  std::string_view name;
  u64 size = 0;
  // These are made when it is first touched. `written` has 0xff for each byte that was.
  Bytes bytes, written;
  LooseWords loose;
  std::vector<device::Line> history;
};

// An atomic or volatile access. Those of one kind above 0 give the same result in any order.
struct Contender {
  u64 kind = 0;
  std::array<device::Access, 2> latest;
};

// What outlasts a launch.
struct Memory {
  device::GlobalMemory& global;
  LooseWords loose;
  // The first choice that the outputs as a whole may depend on, such as a branch on a loose bit.
  std::optional<Opening> doubt;
  bool has_unsearched_parts = false;  // for races
  Trace* trace = nullptr;
};

struct Grid {
  Program& program;
  const ptx::Function& kernel;
  Memory& memory;
  const device::Launch& launch;
  device::Dim3 cluster_shape;
  std::vector<Region> parameters;
  device::GlobalShadow shadow;
  device::Releases releases;
  std::unordered_map<u64, std::vector<Contender>> contenders;  // by global word

  u32 warps_in_block() const { return (launch.block.count() + warp_size - 1) / warp_size; }
};

struct Warp {
  Block& block;
  u16 agent = 0;  // its place in the cluster
  u32 live = 0;
  Knowledge knowledge;
  device::LaneClocks lane_clocks;
  device::Recall recall;
  std::vector<std::shared_ptr<Meeting>> meetings;  // those that still wait for lanes
};

struct Barrier {
  u32 expected_warps = 0;  // 0 for all
  std::vector<std::pair<Warp*, std::shared_ptr<Meeting>>> arrivals;
  Knowledge knowledge;
};

struct Block {
  Cluster& cluster;
  u32 rank = 0;
  device::Dim3 position;
  u32 live_warps = 0;
  std::deque<Region> shared;
  std::array<Barrier, 16> barriers;

  u64 index() const;
};

// An mbarrier, or the barrier of a cluster.
struct Phases {
  s64 expected = 0, pending = 0, pending_bytes = 0;
  u64 completed = 0;
  Knowledge gathered, released;
};

struct Frame {
  Routine* routine = nullptr;
  u32 next = 0;
  std::vector<Value> slots;
  std::size_t first_local = 0;
  Value carry = open_value(0, Why::never_written);
  bool has_borrowed = false;                             // the carry is a subtraction's
  std::function<void(Thread&, const Frame&)> on_return;  // the thread is back in the caller
};

struct Thread {
  Warp& warp;
  u32 index = 0;  // in its block
  Frame frame;
  std::vector<Frame> callers;
  std::vector<Region> locals;
  Step* step = nullptr;
  std::shared_ptr<Meeting> meeting;
  u64 cluster_arrivals = 0;
  bool is_done = false;
  bool yields = false, is_stuck = false;

  unsigned lane() const { return index % warp_size; }
  Block& block() const { return warp.block; }
  Cluster& cluster() const { return warp.block.cluster; }
  Grid& grid() const;
  u64 index_in_grid() const;

  Value read(const Source& source) const;
  void write(Target target, const Value& value) {
    if (target.slot == Source::no_slot) return;
    Value& slot = frame.slots[target.slot] = value;
    if (!slot.is_fixed() && slot.origin == 0) slot.origin = step->number;
  }
  // The bits of a value that steers the thread. Loose ones put the whole run in doubt, and
  // undefined ones end it. `role` is as in "its guard".
  u64 rely_on(const Value& value, std::string_view role) {
    if (!value.is_fixed()) rely_on_loose(value, role);
    return value.bits;
  }
  void doubt(Why why, u32 origin = 0) const;
  // The step runs again, once the other threads have had their turn.
  void retry() {
    --frame.next;
    yields = is_stuck = true;
  }

  void enter(const ptx::Function& function);
  void leave();

  [[nodiscard]] Fault fault(Fault::Cause cause, std::string_view what) const;

 private:
  void rely_on_loose(const Value& value, std::string_view role) const;
};

struct Cluster {
  Grid& grid;
  u32 index = 0;
  device::Dim3 position;
  std::deque<Block> blocks;
  std::deque<Warp> warps;
  std::vector<Thread> threads;
  u32 time = 1;
  Phases barrier;
  std::unordered_map<const u8*, Phases> mbarriers;
  std::unordered_map<u64, std::vector<Contender>> contenders;  // by shared word

  u32 tick() { return time++; }
};

inline Grid& Thread::grid() const { return cluster().grid; }

inline Value Thread::read(const Source& source) const {
  Value value = source.slot != Source::no_slot ? frame.slots[source.slot]
                : source.special != nullptr    ? source.special(*this)
                : source.is_address            ? open_value(0, Why::address)
                                               : Value{};
  value.bits = (value.bits + source.constant) ^ u64 { source.is_negated };
  return slice(value, 0, source.width);
}

// The one at that place when they are counted along x first.
device::Dim3 position_in(device::Dim3 shape, u64 index);
Opening opening_at(const Program& program, Why why, u32 step);

}  // namespace workbench::interp
