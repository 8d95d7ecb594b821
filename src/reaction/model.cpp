#include "reaction/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "workload/npy.hpp"

namespace workbench::reaction {
namespace {

constexpr auto finite = [](float value) { return std::isfinite(value); };

std::string shape_text(const workload::Array& array) {
  std::vector<std::string> lengths;
  for (const u64 length : array.shape) lengths.push_back(std::to_string(length));
  return lengths.empty() ? "a single number" : join(lengths, " x ");
}

workload::Array read_square(const fs::path& path) {
  workload::Array array = workload::read_npy(path);
  if (array.type != workload::Type::f32)
    throw Error(path.string(), fmt::format("it holds {}, not f32", name_of(array.type)),
                "save it with array.astype('float32')");
  if (array.shape.size() != 2 || array.shape[0] != array.shape[1] || array.shape[0] < smallest_side)
    throw Error(path.string(), "its shape is " + shape_text(array),
                fmt::format("a field is a square with a side of at least {}", smallest_side));
  return array;
}

std::vector<float> finite_cells(const workload::Array& array, const fs::path& path) {
  std::vector<float> cells = cells_of(array.bytes);
  const u64 bad = std::ranges::find_if_not(cells, finite) - cells.begin();
  if (bad < cells.size())
    throw Error(path.string(),
                fmt::format("row {}, column {} is {}", bad / array.shape[1], bad % array.shape[1],
                            cells[bad]),
                "every cell of the start must be finite");
  return cells;
}

}  // namespace

Fields seeded_fields(u32 side, u64 seed) {
  const u64 cells = u64{side} * side;
  Fields fields{side, std::vector<float>(cells), std::vector<float>(cells)};
  Random random(seed);
  const u64 noise_seed = random.next();
  parallel_for(side, [&](std::size_t y) {
    Random noise(Random(noise_seed + y).next());
    for (u64 at = y * side; at < (y + 1) * side; ++at) {
      fields.u[at] = static_cast<float>(1 - 0.04 * noise.unit());
      fields.v[at] = static_cast<float>(0.04 * noise.unit());
    }
  });

  constexpr u64 cells_per_patch = 96 * 96;
  for (u64 patch = 0; patch <= cells / cells_per_patch; ++patch) {
    const u64 width = std::min<u64>(10 + random.below(10), side / 2 + 1);
    const u64 left = random.below(side), top = random.below(side);
    for (u64 y = top; y < top + width; ++y)
      for (u64 x = left; x < left + width; ++x) {
        const u64 at = y % side * side + x % side;
        fields.u[at] = static_cast<float>(0.5 - 0.04 * random.unit());
        fields.v[at] = static_cast<float>(0.25 + 0.04 * random.unit());
      }
  }
  return fields;
}

Fields read_fields(const fs::path& u_path, const fs::path& v_path) {
  const workload::Array u = read_square(u_path), v = read_square(v_path);
  if (u.shape != v.shape)
    throw Error(v_path.string(),
                fmt::format("its shape is {}, but that of {} is {}", shape_text(v), u_path.string(),
                            shape_text(u)),
                "give two fields of one shape");
  return {static_cast<u32>(u.shape[0]), finite_cells(u, u_path), finite_cells(v, v_path)};
}

void write_fields(const fs::path& folder, const Fields& fields) {
  for (const auto& [name, cells] : {std::pair{"u.npy", &fields.u}, {"v.npy", &fields.v}}) {
    const ByteSpan bytes = bytes_of_cells(*cells);
    workload::write_npy(
        folder / name,
        {workload::Type::f32, {fields.side, fields.side}, {bytes.begin(), bytes.end()}});
  }
}

std::vector<float> cells_of(ByteSpan bytes) {
  std::vector<float> cells(bytes.size() / sizeof(float));
  std::memcpy(cells.data(), bytes.data(), cells.size() * sizeof(float));
  return cells;
}

bool is_finite(const Fields& fields) {
  return std::ranges::all_of(fields.u, finite) && std::ranges::all_of(fields.v, finite);
}

}  // namespace workbench::reaction
