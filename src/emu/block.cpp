#include "emu/block.hpp"

#include <fmt/core.h>
#include <utility>

#include "emu/cluster.hpp"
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
  const bool passed =
      barrier.mode == Barrier::Mode::all ? barrier.votes_against == 0 : barrier.votes_for != 0;
  const u32 now = block.cluster.tick();
  if (index < named_barriers && barrier.waiting.size() == block.live_warps) {
    // Warps that have exited come before it too.
    const u32 warps = block.grid.warps_in_block;
    for (u32 warp = warps; warp-- > 0;) barrier.knowledge.learn(block.rank * warps + warp, now);
    block.shadow.settle();
    block.may_signal = false;
  }
  for (Warp* warp : barrier.waiting) {
    leave(*warp, barrier.knowledge);
    if (index < named_barriers)
      warp->vote = {barrier.votes_for, passed};
    else if (std::exchange(warp->closes_products, false))
      warp->groups.push_back({sass::matrix_barrier,
                              block.cluster.stream(block.product_streams[index - named_barriers]),
                              now});
    set_barrier_wait(*warp, Wait::nothing);
  }
  barrier.clear();
  block.barriers_in_use &= ~(1U << index);
}

void retire(Block& block, std::unique_ptr<Warp>& warp) {
  block.free_registers += warp->held_registers;
  block.spare.push_back(std::move(warp));
  --block.live_warps;
  for (const unsigned index : SetBits(block.barriers_in_use)) release_if_complete(block, index);
}

// Warps start only when their first turn comes, so those that never wait share one storage.
void start_warp(Block& block) {
  if (block.spare.empty()) block.spare.push_back(std::make_unique<Warp>(block));
  block.running.push_back(std::move(block.spare.back()));
  block.spare.pop_back();
  block.running.back()->start(block.started_warps++);
}

std::string describe_wait(const Warp& warp, const Path& path) {
  if (path.wait == Wait::cluster) return "waits for its cluster, which cannot all arrive";
  if (path.wait == Wait::block && path.barrier >= named_barriers)
    return "waits for the other warps of its warpgroup, which cannot all get there";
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

}  // namespace

void Barrier::clear() {
  expected_threads = arrived_warps = votes_for = votes_against = 0;
  waiting.clear();
  knowledge.clear();
  mode = Mode::sync;
}

Block::Block(Cluster& owner, u32 rank_in_cluster)
    : grid(owner.grid),
      cluster(owner),
      rank(rank_in_cluster),
      shared(grid.shared_end),
      shadow(grid.finds_races() ? grid.shared_end : 0, grid.cluster_shape.count() == 1) {}

void Block::start() {
  index = grid.block_index(cluster.index, rank);
  position = position_in(grid.shape, index);
  const u32 reserved = grid.module.reserved_shared_bytes;
  if (shared_reach > reserved)
    shared.forget(reserved, std::min<u64>((shared_reach + 3) / 4 * 4, shared.size()) - reserved);
  shadow.start();
  may_signal = false;
  for (const unsigned barrier : SetBits(barriers_in_use)) barriers[barrier].clear();
  barriers_in_use = 0;
  objects.clear();
  product_streams = {};
  early_reads.clear();
  started_warps = free_registers = 0;
  live_warps = grid.warps_in_block;
}

void arrive_at_barrier(Warp& warp, const Path& path) {
  Block& block = warp.block;
  Barrier& barrier = block.barriers[path.barrier];
  const auto mode = path.barrier >= named_barriers
                        ? Barrier::Mode::sync
                        : static_cast<Barrier::Mode>(warp.program.steps[path.next - 1].op.mode);
  block.barriers_in_use |= 1U << path.barrier;
  ++barrier.arrived_warps;
  // The warps of a warpgroup meet at each product, but that orders none of their other accesses.
  if (path.barrier < named_barriers) arrive(warp, barrier.knowledge);
  if (mode != Barrier::Mode::arrive) {
    barrier.mode = mode;
    barrier.waiting.push_back(&warp);
  }
  set_barrier_wait(warp, mode == Barrier::Mode::arrive ? Wait::nothing : Wait::block);
  release_if_complete(block, path.barrier);
}

bool run_turn(Block& block) {
  bool moved = false;
  for (std::size_t i = 0;
       i < block.running.size() || block.started_warps < block.grid.warps_in_block; ++i) {
    if (i == block.running.size()) start_warp(block);
    std::unique_ptr<Warp>& warp = block.running[i];
    moved |= run_warp(*warp);
    if (warp->live == 0) retire(block, warp);
  }
  std::erase(block.running, nullptr);
  return moved;
}

void fail_deadlocked(const Block& block) {
  const Warp& warp = *block.running.front();
  const Path& path = warp.paths.front();
  fail(warp.program.steps[path.next - 1], warp, first_lane(path.lanes), FaultKind::timeout,
       "barrier deadlock: it " + describe_wait(warp, path), Cause::deadlock);
}

}  // namespace workbench::emu
