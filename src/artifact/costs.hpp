#pragma once

#include "artifact/record.hpp"

// What a kernel costs, as the emulator counts it. No count is a time.
namespace workbench::artifact {

// A request is one instruction of one warp. A sector is 32 aligned bytes of global memory. A
// wavefront is one pass through the banks of shared memory. `excess` is the part of a count that
// the same bytes would not need if they lay side by side.
struct Counts {
  u64 warp_instructions = 0;
  u64 thread_instructions = 0;  // the lanes that were active in those
  u64 global_load_requests = 0, global_load_sectors = 0, global_load_excess_sectors = 0;
  u64 global_store_requests = 0, global_store_sectors = 0, global_store_excess_sectors = 0;
  u64 shared_load_requests = 0, shared_load_wavefronts = 0, shared_load_excess_wavefronts = 0;
  u64 shared_store_requests = 0, shared_store_wavefronts = 0, shared_store_excess_wavefronts = 0;
  u64 global_atomic_sectors = 0, shared_atomic_wavefronts = 0;
  u64 local_load_bytes = 0, local_store_bytes = 0;  // spills, and arrays on the stack
  u64 bulk_copy_bytes = 0;
  u64 flops = 0;

  bool operator==(const Counts&) const = default;
};

struct LineCosts {
  SourceLine source;
  Counts counts;
};

// The warps that one multiprocessor can hold at once.
struct Occupancy {
  u32 blocks = 0, warps = 0, max_warps = 0;
  std::string limited_by;  // "registers", "shared memory", "warps" or "blocks"
};

struct Costs {
  Counts total;
  std::map<std::string, u64> pipes;  // warp instructions
  std::vector<LineCosts> lines;
  std::optional<Occupancy> occupancy;
  u64 blocks = 0, blocks_counted = 0;  // where the second is less, the counts are estimates

  bool is_sampled() const { return blocks_counted < blocks; }
};

}  // namespace workbench::artifact
