#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "device/device.hpp"

namespace workbench::emu {

// Gathers a launch's remarks from all its threads. Of each kind it keeps the lowest block's first,
// unless an earlier launch has left one.
class Remarker {
 public:
  enum Kind : u8 {
    hazard,
    conflict,
    between_lanes,
    between_warps,
    padding,
    shared_race,
    unwritten_store,
    unwritten_branch,
    peek,
    volatile_stores,
    idle_store,
    kinds
  };

  explicit Remarker(device::Remarks& remarks)
      : faults_{&remarks.hazard,          &remarks.conflict,         &remarks.between_lanes,
                &remarks.between_warps,   &remarks.padding,          &remarks.shared_race,
                &remarks.unwritten_store, &remarks.unwritten_branch, &remarks.peek,
                &remarks.volatile_stores, &remarks.idle_store},
        goes_on_(remarks.goes_on) {
    for (u32 kind = 0; kind < kinds; ++kind) wanted_below_[kind] = *faults_[kind] ? 0 : ~u64{0};
  }

  // Calls `make` for the Fault only if it is wanted.
  void add(Kind kind, u64 block, const auto& make) {
    if (block >= wanted_below_[kind].load(std::memory_order_relaxed)) return;
    const std::scoped_lock lock(mutex_);
    if (block >= wanted_below_[kind]) return;
    *faults_[kind] = make();
    wanted_below_[kind] = block;
  }

  bool goes_on() const { return goes_on_; }

  // The lowest address of never-written global memory that a step has read, or that the first did.
  void note_unwritten_read(u32 step, u64 address) {
    const std::scoped_lock lock(reads_mutex_);
    u64& lowest = unwritten_reads_.try_emplace(step, address).first->second;
    lowest = std::min(lowest, address);
  }
  std::optional<u64> unwritten_read(std::optional<u32> step) {
    const std::scoped_lock lock(reads_mutex_);
    const auto read = step ? unwritten_reads_.find(*step) : unwritten_reads_.begin();
    return read == unwritten_reads_.end() ? std::nullopt : std::optional(read->second);
  }

 private:
  std::array<std::optional<device::Fault>*, kinds> faults_;
  std::array<std::atomic<u64>, kinds> wanted_below_;
  bool goes_on_;
  std::mutex mutex_, reads_mutex_;
  std::map<u32, u64> unwritten_reads_;
};

}  // namespace workbench::emu
