#include "emu/occupancy.hpp"

#include <algorithm>

#include "emu/allotment.hpp"

namespace workbench::emu {

Occupancy occupancy_of(const Module& module, const device::Launch& launch) {
  // A warp's registers all lie in one quarter of the file.
  constexpr u64 quarters = 4, shared_granule = 128;
  const Architecture& architecture = *module.architecture;
  const u64 warps = (launch.block.count() + 31) / 32;
  const u64 registers = u64{32} * std::max(module.allotted_registers, 8U);
  const u64 granules = std::max<u64>(
      (shared_bytes_needed(module, launch.shared_bytes) + shared_granule - 1) / shared_granule, 1);
  // Of equal limits, the first is named: it would remain if the later ones were lifted.
  const std::pair<u64, const char*> limits[] = {
      {architecture.max_warps / warps, "warps"},
      {architecture.max_blocks, "blocks"},
      {register_file / quarters / registers * quarters / warps, "registers"},
      {architecture.max_shared_bytes / shared_granule / granules, "shared memory"}};
  const auto [blocks, limit] =
      std::ranges::min(limits, {}, [](const auto& pair) { return pair.first; });
  return {static_cast<u32>(blocks), static_cast<u32>(blocks * warps), architecture.max_warps,
          limit};
}

}  // namespace workbench::emu
