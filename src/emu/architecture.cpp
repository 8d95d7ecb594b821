#include "emu/architecture.hpp"

#include <vector>

#include "base/text.hpp"

namespace workbench::emu {
namespace {

constexpr DriverConstants ampere{.block_shape = 0x0,
                                 .grid_shape = 0xc,
                                 .stack_pointer = 0x28,
                                 .dynamic_shared_size = 0x2c,
                                 .reserved_shared_size = 0x114,
                                 .scratch_offset = 0x124,
                                 .descriptor = 0x118,
                                 .shared_window = 0x18,
                                 .local_window = 0x20,
                                 .constant_window = 0x50,
                                 .parameter_window = 0x40,
                                 .window_starts_at_parameters = false,
                                 .grid_barrier = 0x8c,
                                 .parameters = 0x160};

constexpr DriverConstants hopper{.block_shape = 0x0,
                                 .grid_shape = 0xc,
                                 .stack_pointer = 0x28,
                                 .dynamic_shared_size = 0x2c,
                                 .whole_shared_size = 0x13c,
                                 .reserved_shared_size = 0x114,
                                 .scratch_offset = 0x6c,
                                 .descriptor = 0x208,
                                 .local_window = 0x20,
                                 .constant_window = 0xd0,
                                 .parameter_window = 0x198,
                                 .bank_window = 0xc0,
                                 .grid_barrier = 0x44,
                                 .has_clusters = 0x140,
                                 .cluster_shape = 0x144,
                                 .cluster_reciprocals = 0x150,
                                 .cluster_counts = 0x15c,
                                 .cluster_size = 0x188,
                                 .parameters = 0x210};

constexpr DriverConstants blackwell{.block_shape = 0x360,
                                    .grid_shape = 0x370,
                                    .stack_pointer = 0x37c,
                                    .dynamic_shared_size = 0x2ac,
                                    .whole_shared_size = 0x2bc,
                                    .reserved_shared_size = 0x16c,
                                    .scratch_offset = 0x27c,
                                    .descriptor = 0x358,
                                    .local_window = 0x2f8,
                                    .constant_window = 0x120,
                                    .parameter_window = 0x348,
                                    .grid_barrier = 0x254,
                                    .has_clusters = 0x36c,
                                    .cluster_shape = 0x2a0,
                                    .cluster_reciprocals = 0x2b0,
                                    .cluster_counts = 0x2c0,
                                    .cluster_size = 0x2cc,
                                    .parameters = 0x380};

constexpr u32 kib = 1024;

constexpr Architecture architectures[] = {
    {80, ampere, 63, 164 * kib, 108, 64, 32},     {86, ampere, 63, 100 * kib, 84, 48, 16},
    {89, ampere, 63, 100 * kib, 142, 48, 24},     {90, hopper, 63, 228 * kib, 132, 64, 32},
    {100, blackwell, 80, 228 * kib, 148, 64, 32}, {103, blackwell, 80, 228 * kib, 160, 64, 32},
    {120, blackwell, 80, 100 * kib, 188, 48, 24}, {121, blackwell, 80, 100 * kib, 48, 48, 24},
};

}  // namespace

const Architecture* find_architecture(int sm) {
  for (const Architecture& architecture : architectures)
    if (architecture.sm == sm) return &architecture;
  return nullptr;
}

std::string architecture_names() {
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures)
    names.push_back("sm_" + std::to_string(architecture.sm));
  return join(names, ", ");
}

}  // namespace workbench::emu
