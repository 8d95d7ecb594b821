#pragma once

#include <set>

#include "exec/snapshot.hpp"
#include "verify/decide.hpp"

namespace workbench::exec {

// Decides on the launches of one kernel. Some suspicions can be settled only by running a launch
// again in another way, which takes a copy of its memory from before.
class Judge {
 public:
  static constexpr u64 most_snapshot_bytes = 256 << 20;

  explicit Judge(verify::Program program) : program_(std::move(program)) {}

  // For its first launches, while that is cheap; for the first in each of a few shapes; for the
  // next after a new suspicion; and for all once a race was harmless only with the data of that
  // launch.
  bool wants_snapshot(const device::Launch& launch);

  verify::Decision decide(device::Remarks remarks, const std::optional<device::Fault>& fault,
                          const std::optional<Snapshot>& snapshot, double timeout_s);

 private:
  using Pair = std::pair<u32, u32>;  // the offsets of two instructions that race

  verify::Program program_;
  std::vector<workload::Geometry> shapes_;
  std::set<Pair> weighed_, waiting_;
  bool has_new_suspicion_ = false, has_new_shape_ = false, has_harmless_race_ = false;
  u64 copied_bytes_ = 0;
};

}  // namespace workbench::exec
