#include "emu/cluster.hpp"

#include <fmt/core.h>

namespace workbench::emu {
namespace {

using Wait = Path::Wait;

// Threads that have exited count as arrived.
bool complete_barrier(Cluster& cluster) {
  for (const auto& block : cluster.blocks)
    for (const auto& warp : block->running)
      if ((warp->live & ~warp->at_cluster_barrier) != 0) return false;
  cluster.has_arrivals = false;
  cluster.completed = cluster.arrivals;
  for (const auto& block : cluster.blocks)
    for (const auto& warp : block->running) {
      warp->at_cluster_barrier = 0;
      for (Path& path : warp->paths) {
        if (path.wait != Wait::cluster) continue;
        path.wait = Wait::nothing;
        leave(*warp, cluster.completed);
      }
    }
  return true;
}

}  // namespace

Cluster::Cluster(const Grid& launched, Worker& owner) : grid(launched), worker(owner) {
  for (u32 rank = 0; rank < grid.cluster_shape.count(); ++rank)
    blocks.push_back(std::make_unique<Block>(*this, rank));
}

void Cluster::start(u64 index_in_grid) {
  executed_before = worker.executed;
  index = index_in_grid;
  time = 1;
  proxy_fence_time = 0;
  agents = blocks.size() * grid.warps_in_block;
  has_arrivals = false;
  arrivals.clear();
  completed.clear();
  for (const auto& block : blocks) block->start();
}

bool Cluster::finished() const {
  return std::ranges::all_of(blocks, [](const auto& block) { return block->finished(); });
}

void run_turn(Cluster& cluster) {
  bool moved = false;
  for (const auto& block : cluster.blocks) moved |= run_turn(*block);
  if (cluster.has_arrivals) moved |= complete_barrier(cluster);
  if (moved) return;
  for (const auto& block : cluster.blocks)
    if (!block->finished()) fail_deadlocked(*block);
}

void fail_out_of_time(const Cluster& cluster) {
  const u64 first = cluster.blocks[0]->index;
  if (cluster.executed_before > cluster.worker.executed / 2 || cluster.finished())
    throw device::Fault(FaultKind::unsupported,
                        fmt::format("the emulator reached only block {} of {} in the time allowed; "
                                    "raise --timeout, or use a smaller grid",
                                    first, cluster.grid.shape.count()));
  for (const auto& block : cluster.blocks)
    for (const std::unique_ptr<Warp>& warp : block->running)
      for (const Path& path : warp->paths)
        if (path.wait == Wait::nothing)
          fail(warp->program.steps[path.next], *warp, first_lane(path.lanes), FaultKind::timeout,
               "still running at the time limit");
  throw device::Fault(FaultKind::timeout,
                      fmt::format("still running at the time limit: block {}", first));
}

}  // namespace workbench::emu
