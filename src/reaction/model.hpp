#pragma once

#include <vector>

#include "base/files.hpp"

// The Gray-Scott model, on the host. docs/profile.md has its equations.
namespace workbench::reaction {

inline constexpr u32 smallest_side = 3, largest_side = 131072;  // the second would take 256 GiB

struct Rates {
  float diffusion_u = 0.16F, diffusion_v = 0.08F;
  float feed = 0.035F, kill = 0.065F;
};

// Two periodic grids of side by side cells, row after row.
struct Fields {
  u32 side = 0;
  std::vector<float> u, v;
};

// Patches of v, from which the pattern grows, and faint noise everywhere, so that a kernel which
// takes a wrong neighbour in any cell gives a wrong result.
Fields seeded_fields(u32 side, u64 seed);

// Throws an Error unless both are finite float32 squares of one size.
Fields read_fields(const fs::path& u_path, const fs::path& v_path);
// As u.npy and v.npy.
void write_fields(const fs::path& folder, const Fields& fields);

bool is_finite(const Fields& fields);

std::vector<float> cells_of(ByteSpan bytes);
inline ByteSpan bytes_of_cells(const std::vector<float>& cells) {
  return {reinterpret_cast<const u8*>(cells.data()), cells.size() * sizeof(float)};
}

}  // namespace workbench::reaction
