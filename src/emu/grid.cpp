#include "emu/grid.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <mutex>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "emu/block.hpp"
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

  void check(const Block& block, u64 warp_instructions) {
    if (warp_instructions < next_check_) return;
    next_check_ = warp_instructions + instructions_between_checks;
    throw_if_interrupted();
    if (now_s() > deadline_s_ + block.grid.memory.fetching_s()) fail_out_of_time(block);
  }

 private:
  static constexpr u64 instructions_between_checks = 20'000;

  double deadline_s_;
  u64 next_check_ = instructions_between_checks;
};

// One block after another. A block that takes long may be waiting for a later one, so then the
// next joins it, and they take turns.
u64 run_in_order(const Grid& grid, double deadline_s) {
  u64 executed = 0;
  Watchdog watchdog(deadline_s);
  std::vector<std::unique_ptr<Block>> resident, spare;
  u64 started = 0;
  while (started < grid.shape.count() || !resident.empty()) {
    if (started < grid.shape.count() &&
        resident.size() * grid.warps_in_block < max_resident_warps) {
      if (spare.empty()) spare.push_back(std::make_unique<Block>(grid, executed));
      resident.push_back(std::move(spare.back()));
      spare.pop_back();
      resident.back()->start(started++);
    }
    const u64 stalled_at =
        executed + (grid.program.yields ? patience_with_yields : patience_without);
    while (!resident.empty() && executed < stalled_at) {
      for (std::unique_ptr<Block>& block : resident) {
        run_turn(*block);
        if (block->finished()) spare.push_back(std::move(block));
      }
      std::erase(resident, nullptr);
      watchdog.check(resident.empty() ? *spare.back() : *resident.front(), executed);
    }
  }
  return executed;
}

// Shares out blocks that cannot see each other.
class ParallelRun {
 public:
  ParallelRun(const Grid& grid, double deadline_s)
      : grid_(grid), deadline_s_(deadline_s), end_(grid.shape.count()) {}

  u64 run() {
    work(instructions_worth_threads);
    if (next_ < end_) parallel_for(core_count(), [&](std::size_t) { work(~u64{0}); });
    if (fault_) std::rethrow_exception(fault_);
    return total_;
  }

 private:
  void work(u64 instruction_limit) {
    u64 executed = 0;
    Watchdog watchdog(deadline_s_);
    Block block(grid_, executed);
    // Neighbours write the same cache lines, so a thread takes several.
    const u64 batch = std::clamp<u64>(grid_.shape.count() / 256, 1, 64);
    try {
      while (executed < instruction_limit && next_ < end_) {
        const u64 first = next_.fetch_add(batch);
        for (u64 index = first; index < first + batch && index < end_; ++index) {
          block.start(index);
          while (!block.finished() && index < end_) {
            run_turn(block);
            watchdog.check(block, executed);
          }
        }
      }
    } catch (const device::Fault&) {
      keep_fault(block.index);
    }
    total_ += executed;
  }

  // Lower blocks run on, so the same fault is reported however the threads were scheduled.
  void keep_fault(u64 block) {
    const std::scoped_lock lock(mutex_);
    if (block >= end_) return;
    end_ = block;
    fault_ = std::current_exception();
  }

  const Grid& grid_;
  double deadline_s_;
  std::atomic<u64> next_ = 0, end_;
  std::mutex mutex_;
  std::exception_ptr fault_;
  std::atomic<u64> total_ = 0;
};

}  // namespace

device::Dim3 position_in(device::Dim3 shape, u64 index) {
  return {static_cast<u32>(index % shape.x), static_cast<u32>(index / shape.x % shape.y),
          static_cast<u32>(index / shape.x / shape.y)};
}

Grid::Grid(const Module& loaded, const Program& decoded, const device::Launch& launch,
           GlobalMemory& global, const Options& chosen, Watch* watching)
    : module(loaded),
      program(decoded),
      memory(global),
      options(chosen),
      watch(watching),
      shape(launch.grid),
      block_shape(launch.block),
      warps_in_block((block_shape.count() + warp_size - 1) / warp_size),
      shared_end(module.static_shared_end + launch.shared_bytes),
      banks(banks_for_launch(module, launch)),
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

u64 run_grid(const Grid& grid, double deadline_s) {
  if (grid.program.blocks_in_order) return run_in_order(grid, deadline_s);
  return ParallelRun(grid, deadline_s).run();
}

}  // namespace workbench::emu
