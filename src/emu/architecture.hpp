#pragma once

#include <string>

#include "base/bytes.hpp"

namespace workbench::emu {

// Where the driver puts each of these in constant bank 0.
struct DriverConstants {
  static constexpr u32 absent = ~0U;

  u32 block_shape, grid_shape;
  u32 stack_pointer;
  u32 dynamic_shared_size, whole_shared_size = absent, reserved_shared_size;
  u32 scratch_offset;  // of the reserved shared memory that cooperative groups use
  u32 descriptor;
  // Generic addresses. The last two are those of bank 3 and of the parameters.
  u32 shared_window = absent, local_window, constant_window, parameter_window;
  bool window_starts_at_parameters = true;  // else at the start of the bank
  u32 bank_window = absent;                 // of bank 0, which cuBLAS's own assembler uses
  u32 grid_barrier;                         // its address, the upper half first
  u32 has_clusters = absent, cluster_shape = absent, cluster_reciprocals = absent;
  u32 cluster_counts = absent, cluster_size = absent;
  u32 parameters;
};

// All that the machine needs to know of one architecture.
struct Architecture {
  int sm;
  const DriverConstants& at;
  u32 uniform_registers;
  u32 max_shared_bytes;       // for one block, reserved bytes included
  u32 multiprocessors;        // of its largest chip
  u32 max_warps, max_blocks;  // on one of them

  bool has_clusters() const { return at.has_clusters != DriverConstants::absent; }
  // With clusters, the reserved shared memory moved from the end to the start.
  bool reserves_first() const { return has_clusters(); }
};

// Null where the emulator lacks it.
const Architecture* find_architecture(int sm);

// "sm_80, sm_86"
std::string architecture_names();

}  // namespace workbench::emu
