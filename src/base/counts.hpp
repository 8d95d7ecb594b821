#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

// What the emulator counts of a kernel's work, and what a record keeps of it. No count is a time.
namespace workbench {

// A request is one instruction of one warp. A sector is 32 aligned bytes of global memory. A
// wavefront is one pass through the banks of shared memory. `excess` is the part of a count that
// the same bytes would not need if they lay side by side.
struct WorkCounts {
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

  bool operator==(const WorkCounts&) const = default;
  WorkCounts& operator+=(const WorkCounts& more);
};

struct CountField {
  std::string_view name;
  u64 WorkCounts::*member;
  bool is_cost = false;  // less of it is better, and it is no part of another such count
};

inline constexpr std::array<CountField, 20> count_fields = {{
    {"warp_instructions", &WorkCounts::warp_instructions, true},
    {"thread_instructions", &WorkCounts::thread_instructions},
    {"global_load_requests", &WorkCounts::global_load_requests},
    {"global_load_sectors", &WorkCounts::global_load_sectors, true},
    {"global_load_excess_sectors", &WorkCounts::global_load_excess_sectors},
    {"global_store_requests", &WorkCounts::global_store_requests},
    {"global_store_sectors", &WorkCounts::global_store_sectors, true},
    {"global_store_excess_sectors", &WorkCounts::global_store_excess_sectors},
    {"shared_load_requests", &WorkCounts::shared_load_requests},
    {"shared_load_wavefronts", &WorkCounts::shared_load_wavefronts, true},
    {"shared_load_excess_wavefronts", &WorkCounts::shared_load_excess_wavefronts},
    {"shared_store_requests", &WorkCounts::shared_store_requests},
    {"shared_store_wavefronts", &WorkCounts::shared_store_wavefronts, true},
    {"shared_store_excess_wavefronts", &WorkCounts::shared_store_excess_wavefronts},
    {"global_atomic_sectors", &WorkCounts::global_atomic_sectors, true},
    {"shared_atomic_wavefronts", &WorkCounts::shared_atomic_wavefronts, true},
    {"local_load_bytes", &WorkCounts::local_load_bytes, true},
    {"local_store_bytes", &WorkCounts::local_store_bytes, true},
    {"bulk_copy_bytes", &WorkCounts::bulk_copy_bytes, true},
    {"flops", &WorkCounts::flops},
}};
static_assert(sizeof(WorkCounts) == count_fields.size() * sizeof(u64));

inline WorkCounts& WorkCounts::operator+=(const WorkCounts& more) {
  for (const CountField& field : count_fields) this->*field.member += more.*field.member;
  return *this;
}

// The warps that one multiprocessor can hold at once.
struct Occupancy {
  u32 blocks = 0, warps = 0, max_warps = 0;
  std::string limited_by;  // "registers", "shared memory", "warps" or "blocks"
};

}  // namespace workbench
