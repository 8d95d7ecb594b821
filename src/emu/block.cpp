#include "emu/block.hpp"

#include <fmt/core.h>

#include "emu/execute.hpp"

namespace workbench::emu {
namespace {

using Wait = Path::Wait;

void set_barrier_wait(Warp& warp, Wait wait) {
  for (Path& path : warp.paths)
    path = {path.lanes, path.next, wait, wait == Wait::nothing ? u8{0} : path.barrier};
}

bool is_for_all(const Block& block, const Barrier& barrier) {
  return barrier.expected_threads == 0 ||
         barrier.expected_threads == block.grid.warps_in_block * warp_size;
}

void release_if_complete(Block& block, unsigned index) {
  Barrier& barrier = block.barriers[index];
  const bool complete = is_for_all(block, barrier)
                            ? barrier.arrived_warps >= block.live_warps
                            : barrier.arrived_warps * warp_size >= barrier.expected_threads;
  if (!complete) return;
  ++block.barriers_passed;
  const bool passed =
      barrier.mode == Barrier::Mode::all ? barrier.votes_against == 0 : barrier.votes_for != 0;
  if (barrier.waiting.size() == block.live_warps) block.races.order_all();
  for (Warp* warp : barrier.waiting) {
    block.races.leave(warp->index, barrier.clocks);
    warp->vote = {barrier.votes_for, passed};
    set_barrier_wait(*warp, Wait::nothing);
  }
  barrier.waiting.clear();
  barrier = {.waiting = std::move(barrier.waiting)};
  block.barriers_in_use &= ~(1U << index);
}

void retire(Block& block, std::unique_ptr<Warp>& warp) {
  block.spare.push_back(std::move(warp));
  --block.live_warps;
  for (const unsigned index : SetBits(block.barriers_in_use)) release_if_complete(block, index);
}

// Warps start only when their first turn comes, so those that never wait share one storage.
void start_warp(Block& block) {
  if (block.spare.empty()) block.spare.push_back(std::make_unique<Warp>(block.grid, block));
  block.running.push_back(std::move(block.spare.back()));
  block.spare.pop_back();
  block.running.back()->start(block.started_warps++);
}

std::string describe_wait(const Warp& warp, const Path& path) {
  if (path.wait != Wait::block) {
    const unsigned absent = first_lane(path.members & warp.live & ~path.lanes);
    return fmt::format("waits for {}, which waits elsewhere",
                       describe_thread(warp.grid, warp.thread(absent)));
  }
  const Barrier& barrier = warp.block.barriers[path.barrier];
  const u32 expected = is_for_all(warp.block, barrier) ? warp.block.live_warps
                                                       : barrier.expected_threads / warp_size;
  return fmt::format("waits at barrier {}, which only {} of {} warps can reach", path.barrier,
                     barrier.arrived_warps, expected);
}

[[noreturn]] void fail_deadlocked(const Block& block) {
  const Warp& warp = *block.running.front();
  const Path& path = warp.paths.front();
  fail(warp.program.steps[path.next - 1], warp, first_lane(path.lanes), FaultKind::timeout,
       "barrier deadlock: it " + describe_wait(warp, path), Cause::deadlock);
}

}  // namespace

Block::Block(const Grid& launched, u64& counter)
    : grid(launched),
      executed(counter),
      shared(grid.shared_end),
      races(grid.shared_end, grid.program.narrowest_shared_access,
            grid.finds_races() ? grid.warps_in_block : 1) {}

void Block::start(u64 index_in_grid) {
  executed_before = executed;
  index = index_in_grid;
  position = position_in(grid.shape, index);
  const u32 reserved = grid.module.reserved_shared_bytes;
  shared.forget(reserved, shared.size() - reserved);
  races.order_all();
  for (const unsigned barrier : SetBits(barriers_in_use)) barriers[barrier] = {};
  barriers_in_use = 0;
  started_warps = 0;
  live_warps = grid.warps_in_block;
}

void arrive_at_barrier(Warp& warp, const Path& path) {
  Block& block = warp.block;
  Barrier& barrier = block.barriers[path.barrier];
  const auto mode = static_cast<Barrier::Mode>(warp.program.steps[path.next - 1].op.mode);
  block.barriers_in_use |= 1U << path.barrier;
  ++barrier.arrived_warps;
  block.races.arrive(warp.index, barrier.clocks);
  if (mode != Barrier::Mode::arrive) {
    barrier.mode = mode;
    barrier.waiting.push_back(&warp);
  }
  set_barrier_wait(warp, mode == Barrier::Mode::arrive ? Wait::nothing : Wait::block);
  release_if_complete(block, path.barrier);
}

void run_turn(Block& block) {
  bool moved = false;
  for (std::size_t i = 0;
       i < block.running.size() || block.started_warps < block.grid.warps_in_block; ++i) {
    if (i == block.running.size()) start_warp(block);
    std::unique_ptr<Warp>& warp = block.running[i];
    moved |= run_warp(*warp);
    if (warp->live == 0) retire(block, warp);
  }
  std::erase(block.running, nullptr);
  if (!moved) fail_deadlocked(block);
}

void fail_out_of_time(const Block& block) {
  if (block.executed_before > block.executed / 2 || block.finished())
    throw device::Fault(FaultKind::unsupported,
                        fmt::format("the emulator reached only block {} of {} in the time allowed; "
                                    "raise --timeout, or use a smaller grid",
                                    block.index, block.grid.shape.count()));
  for (const std::unique_ptr<Warp>& warp : block.running)
    for (const Path& path : warp->paths)
      if (path.wait == Wait::nothing)
        fail(warp->program.steps[path.next], *warp, first_lane(path.lanes), FaultKind::timeout,
             "still running at the time limit");
  throw device::Fault(FaultKind::timeout,
                      fmt::format("still running at the time limit: block {}", block.index));
}

}  // namespace workbench::emu
