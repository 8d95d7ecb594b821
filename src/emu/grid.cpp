#include "emu/grid.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <numbers>
#include <numeric>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "emu/cluster.hpp"
#include "emu/meter.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

// Waking threads costs about as much as running this many instructions.
constexpr u64 instructions_worth_threads = 50'000;
// How long blocks run before another joins them.
constexpr u64 patience_with_yields = 100'000, patience_without = 10'000'000;
// What an H100 keeps resident.
constexpr u64 max_resident_warps = 132 * 64;

// Ends a launch that is out of time. It reads the clock only now and then.
class Watchdog {
 public:
  explicit Watchdog(double deadline_s) : deadline_s_(deadline_s) {}

  void check(const Cluster& cluster) {
    if (cluster.worker.executed < next_check_) return;
    next_check_ = cluster.worker.executed + instructions_between_checks;
    throw_if_interrupted();
    if (now_s() > deadline_s_ + cluster.grid.memory.fetching_s()) fail_out_of_time(cluster);
  }

 private:
  static constexpr u64 instructions_between_checks = 20'000;

  double deadline_s_;
  u64 next_check_ = instructions_between_checks;
};

// Shares out clusters that cannot see each other.
class ParallelRun {
 public:
  ParallelRun(const Grid& grid, double deadline_s)
      : grid_(grid), deadline_s_(deadline_s), end_(grid.cluster_count()) {}

  u64 run() {
    work(true);
    if (next_ < end_) parallel_for(core_count(), [&](std::size_t) { work(false); });
    if (fault_) std::rethrow_exception(fault_);
    return total_;
  }

 private:
  void work(bool is_first) {
    Worker worker;
    worker.has_company = !is_first && core_count() > 1;
    Watchdog watchdog(deadline_s_);
    Cluster cluster(grid_, worker);
    // Neighbours write the same cache lines, so a thread takes several.
    const u64 batch = std::clamp<u64>(grid_.cluster_count() / 256, 1, 64);
    const bool defers = worker.has_company && grid_.program.has_reductions;
    try {
      while ((!is_first || worker.executed < instructions_worth_threads) && next_ < end_) {
        const u64 first = next_.fetch_add(batch);
        if (defers) worker.deferral.begin(reductions_, first - started_alone_);
        for (u64 index = first; index < first + batch && index < end_; ++index) {
          worker.releases.clear();
          for (cluster.start(index); !cluster.finished() && index < end_; watchdog.check(cluster))
            run_turn(cluster);
        }
        if (defers) worker.deferral.finish(first + batch - started_alone_);
      }
    } catch (const device::Fault&) {
      keep_fault(cluster.index);
      reductions_.abandon();
    } catch (...) {
      reductions_.abandon();
      throw;
    }
    if (is_first) started_alone_ = next_;
    total_ += worker.executed;
  }

  // Lower clusters run on, so the same fault is reported however the threads were scheduled.
  void keep_fault(u64 cluster) {
    const std::scoped_lock lock(mutex_);
    if (cluster >= end_) return;
    end_ = cluster;
    fault_ = std::current_exception();
  }

  const Grid& grid_;
  double deadline_s_;
  std::atomic<u64> next_ = 0, end_;
  u64 started_alone_ = 0;
  ReductionQueue reductions_;
  std::mutex mutex_;
  std::exception_ptr fault_;
  std::atomic<u64> total_ = 0;
};

u64 run_in_turns(const Grid& grid, double deadline_s) {
  Worker worker;
  Watchdog watchdog(deadline_s);
  const Cluster* oldest = nullptr;
  run_in_order(grid, worker, 0, grid.cluster_count(), [&](const Cluster& cluster) {
    if (oldest == nullptr || oldest->finished() || cluster.index < oldest->index) oldest = &cluster;
    watchdog.check(*oldest);
  });
  return worker.executed;
}

}  // namespace

device::Dim3 position_in(device::Dim3 shape, u64 index) {
  return {static_cast<u32>(index % shape.x), static_cast<u32>(index / shape.x % shape.y),
          static_cast<u32>(index / shape.x / shape.y)};
}

Grid::Grid(const Module& loaded, const Program& decoded, const device::Launch& launch,
           GlobalMemory& global, const Options& chosen, Observers observers)
    : Observers(observers),
      module(loaded),
      program(decoded),
      memory(global),
      options(chosen),
      shape(launch.grid),
      block_shape(launch.block),
      cluster_shape(cluster_shape_of(module, launch).value_or(device::Dim3{})),
      warps_in_block((block_shape.count() + warp_size - 1) / warp_size),
      shared_end(shared_end_of(module, launch)),
      shared_allotted(shared_bytes_needed(module, launch.shared_bytes)),
      banks(banks_for_launch(module, launch, memory)),
      thread_positions(warps_in_block) {
  for (u32 thread = 0; thread < block_shape.count(); ++thread) {
    const device::Dim3 at = position_in(block_shape, thread);
    auto& [x, y, z] = thread_positions[thread / warp_size];
    x[thread % warp_size] = at.x;
    y[thread % warp_size] = at.y;
    z[thread % warp_size] = at.z;
  }
}

bool Grid::finds_races() const { return watch == nullptr || watch->finds_races(); }

u64 Grid::block_index(u64 cluster, u32 rank) const {
  const device::Dim3 size = cluster_shape;
  if (size.count() == 1) return cluster;
  const device::Dim3 outer =
      position_in({shape.x / size.x, shape.y / size.y, shape.z / size.z}, cluster);
  const device::Dim3 inner = position_in(size, rank);
  return outer.x * size.x + inner.x +
         shape.x * (outer.y * size.y + inner.y + u64{shape.y} * (outer.z * size.z + inner.z));
}

u64 Grid::cluster_of(device::Dim3 block) const {
  const device::Dim3 size = cluster_shape;
  return block.x / size.x +
         shape.x / size.x * (block.y / size.y + u64{shape.y} / size.y * (block.z / size.z));
}

// A cluster that takes long may be waiting for a later one, so then the next joins it, and they
// take turns.
void run_in_order(const Grid& grid, Worker& worker, u64 first, u64 end,
                  const std::function<void(Cluster&)>& after_turn) {
  const bool all_at_once = grid.module.syncs_grid;
  const u64 warps = grid.warps_in_block * grid.cluster_shape.count();
  const bool may_wait = grid.program.blocks_in_order;
  std::vector<std::unique_ptr<Cluster>> resident, spare;
  while (first < end || !resident.empty()) {
    if (first < end && (all_at_once || resident.empty() ||
                        (may_wait && resident.size() * warps < max_resident_warps))) {
      if (spare.empty()) spare.push_back(std::make_unique<Cluster>(grid, worker));
      resident.push_back(std::move(spare.back()));
      spare.pop_back();
      resident.back()->start(first++);
      if (all_at_once) continue;
    }
    const u64 stalled_at =
        worker.executed + (grid.program.yields ? patience_with_yields : patience_without);
    while (!resident.empty() && worker.executed < stalled_at) {
      for (std::unique_ptr<Cluster>& cluster : resident) {
        run_turn(*cluster);
        after_turn(*cluster);
        if (cluster->finished()) spare.push_back(std::move(cluster));
      }
      std::erase(resident, nullptr);
    }
  }
  if (grid.shadow != nullptr && worker.releases.is_full()) grid.shadow->give_up();
}

u64 run_grid(const Grid& grid, double deadline_s) {
  return grid.program.blocks_in_order ? run_in_turns(grid, deadline_s)
                                      : ParallelRun(grid, deadline_s).run();
}

// Steps of the golden ratio spread any number of samples evenly, and meet no period of the grid.
void run_sample(const Grid& grid, u64 budget, double deadline_s) {
  Meter& meter = *grid.options.meter;
  const u64 count = grid.cluster_count(), size = grid.cluster_shape.count();
  constexpr u64 ends = 2, least_parts = 6, most_parts = 32;
  if (grid.program.blocks_in_order || count <= ends + least_parts) {
    run_in_turns(grid, deadline_s);
    return meter.end_part(count * size);
  }
  Worker worker;
  Watchdog watchdog(deadline_s);
  Cluster cluster(grid, worker);
  const auto run = [&](u64 index) {
    worker.releases.clear();
    for (cluster.start(index); !cluster.finished(); watchdog.check(cluster)) run_turn(cluster);
  };
  // The first and the last are often unlike the rest, and must stand only for themselves.
  run(0);
  run(count - 1);
  meter.end_part(ends * size);
  const u64 inner = count - ends;
  auto stride = static_cast<u64>(static_cast<double>(inner) / std::numbers::phi);
  while (std::gcd(stride, inner) != 1) ++stride;
  u64 done = 0, index = inner / 2;
  for (u64 parts = 0; done < inner && (parts < least_parts || worker.executed < budget); ++parts) {
    const u64 part_end = worker.executed + budget / most_parts;
    for (; done < inner && worker.executed < part_end; ++done, index = (index + stride) % inner)
      run(1 + index);
    meter.end_part((ends + done) * size);
  }
}

}  // namespace workbench::emu
