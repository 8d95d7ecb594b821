#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "device/device.hpp"

namespace workbench::emu {

// Gathers a launch's remarks from all its threads. Of each kind it keeps the lowest block's first,
// unless an earlier launch has left one.
class Remarker {
 public:
  enum Kind : u8 { hazard, conflict, between_lanes, between_warps, padding, kinds };

  explicit Remarker(device::Remarks& remarks)
      : faults_{&remarks.hazard, &remarks.conflict, &remarks.between_lanes, &remarks.between_warps,
                &remarks.padding} {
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

 private:
  std::array<std::optional<device::Fault>*, kinds> faults_;
  std::array<std::atomic<u64>, kinds> wanted_below_;
  std::mutex mutex_;
};

}  // namespace workbench::emu
