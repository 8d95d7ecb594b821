#include "infer/infer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace workbench::infer {
namespace {

using device::Dim3;

// One guess at a problem's size. Each array is for kernels that index in one, two and three axes.
struct Scale {
  std::array<u32, 3> side;   // threads along each axis
  std::array<u32, 3> block;  // and those of them in one block
  u64 elements_per_thread;
  bool is_last_resort = false;  // small scalars, and every buffer may be written
};

constexpr Scale filling_scale = {{1 << 20, 1024, 128}, {256, 16, 8}, 4};
constexpr Scale scales[] = {
    {{1024, 64, 16}, {256, 16, 4}, 16},
    {{512, 32, 8}, {128, 32, 8}, 1024},  // a thread may walk a whole row of n by n
    {{64, 16, 4}, {32, 8, 4}, 4096, true},
};

constexpr u32 shared_bytes_per_thread = 32;

std::size_t axes_used(const Usage& usage) {
  for (std::size_t axes = 3; axes > 1; --axes)
    if (usage.thread_axes[axes - 1] || usage.block_axes[axes - 1]) return axes;
  return 1;
}

// Along an axis whose index a kernel never reads, more threads would only race with the first.
Geometry choose_geometry(const GeometryChoice& given, const Usage& usage,
                         const cubin::Kernel& kernel, u32 side, u32 block_side) {
  const auto along = [&](const std::array<bool, 3>& axes, const auto& size) {
    return Dim3{axes[0] ? size(0) : 1, axes[1] ? size(1) : 1, axes[2] ? size(2) : 1};
  };
  Dim3 block = along(usage.thread_axes, [&](std::size_t) { return block_side; });
  const u64 most_threads = as_dim3(kernel.max_threads).value_or(Dim3{1024}).count();
  while (block.count() > std::max<u64>(most_threads, 1))
    (block.z > 1 ? block.z : block.y > block.x ? block.y : block.x) /= 2;
  block = given.block.value_or(as_dim3(kernel.required_block).value_or(block));

  const cubin::Shape cluster = kernel.cluster.value_or(cubin::Shape{1, 1, 1});
  const Dim3 blocks = along(usage.block_axes, [&](std::size_t axis) {
    return divide_up(side, std::array{block.x, block.y, block.z}[axis]);
  });
  const auto whole_clusters = [&](u32 count, std::size_t axis) {
    return divide_up(count, std::max(cluster[axis], 1U)) * cluster[axis];
  };
  const Dim3 grid = {whole_clusters(blocks.x, 0), whole_clusters(blocks.y, 1),
                     whole_clusters(blocks.z, 2)};
  const u64 shared_bytes = usage.has_dynamic_shared ? shared_bytes_per_thread * block.count() : 0;
  return given.over({grid, block, static_cast<u32>(shared_bytes)});
}

// Every integer may be a length, so each is the side. Floats differ, so that a swap shows.
u64 scalar_bits(Type type, u64 side, std::size_t position) {
  if (is_float(type)) return float_bits(type, 0.7 + 0.2 * static_cast<double>(position % 6));
  return size_of(type) == 1 ? 1 : std::min(side, all_bits(type) / 2);
}

std::string scalar_spec(Type type, u64 side, std::size_t position) {
  const u64 bits = scalar_bits(type, side, position);
  if (!is_float(type)) return fmt::format("{}={}", name_of(type), bits);
  return fmt::format("{}={:.2g}", name_of(type), float_value(type, bits));
}

std::string structure_spec(const ParameterUsage& usage, u64 side) {
  Bytes bytes(usage.size);
  for (const auto& [offset, type] : usage.fields)
    if (offset < bytes.size() && size_of(type) <= bytes.size() - offset)
      store(type, std::span(bytes).subspan(offset), 0, scalar_bits(type, side, offset / 4));
  std::string spec = "bytes=";
  for (const u8 byte : bytes) spec += fmt::format("{:02x}", byte);
  return spec;
}

std::string buffer_spec(const ParameterUsage& usage, u64 count, u64 side, bool may_be_written) {
  const char* role = may_be_written      ? "inout"
                     : !usage.is_written ? "in"
                     : usage.is_read     ? "inout"
                                         : "out";
  std::string spec = fmt::format("{}:{}[{}]", role, name_of(usage.type), count);
  using Indexes = ParameterUsage::Indexes;
  if (usage.indexes == Indexes::nothing || is_float(usage.type)) return spec;
  const u64 bound = usage.indexes == Indexes::on_chip ? 8 : side;
  return fmt::format("{}~0..{}", spec, std::min(bound - 1, all_bits(usage.type) / 2));
}

Call guess_call(const Manifest& manifest, const Usage& usage, const cubin::Kernel& kernel,
                const Scale& scale) {
  const std::size_t axes = axes_used(usage);
  Call call{choose_geometry(manifest.geometry, usage, kernel, scale.side[axes - 1],
                            scale.block[axes - 1])};
  const auto& [grid, block, shared_bytes] = call.geometry;
  u64 side = u64{grid.x} * block.x;
  if (axes > 1) side = std::min(side, u64{grid.y} * block.y);
  if (side == 1) side = scales[0].side[axes - 1];  // one thread, which presumably loops

  constexpr u64 most_spare_elements = 1 << 24;
  const u64 threads = std::max(grid.count() * block.count(), side);
  const u64 count =
      std::max(threads, std::min(threads * scale.elements_per_thread, most_spare_elements));
  if (scale.is_last_resort) side = 8;

  for (const auto& parameter : usage.parameters) {
    std::string spec =
        scalar_spec(parameter.type, parameter.is_length ? count : side, call.arguments.size());
    if (parameter.kind == ParameterUsage::Kind::structure) spec = structure_spec(parameter, side);
    if (parameter.kind == ParameterUsage::Kind::pointer)
      spec = buffer_spec(parameter, count, side, scale.is_last_resort);
    call.arguments.push_back(parse_argument(spec, manifest.source.name));
  }
  return call;
}

// The threads that given arguments call for: a length that is also passed as a scalar, or else one
// for each element of the first output, or of the longest buffer where that output is a total.
u64 threads_for(const std::vector<Argument>& arguments) {
  u64 named = 0, first_output = 0, longest = 1;
  for (const auto& buffer : arguments) {
    if (!buffer.is_buffer()) continue;
    longest = std::max(longest, buffer.count);
    if (first_output == 0 && buffer.is_written()) first_output = buffer.count;
    for (const auto& scalar : arguments)
      if (!scalar.is_buffer() && load(scalar.type, scalar.given, 0) == buffer.count)
        named = std::max(named, buffer.count);
  }
  return named > 0 ? named : first_output > 1 ? first_output : longest;
}

Geometry geometry_for_arguments(const Manifest& manifest, const Usage& usage,
                                const cubin::Kernel& kernel) {
  const u64 threads = std::min<u64>(threads_for(*manifest.arguments), INT32_MAX);
  const std::size_t axes = axes_used(usage);
  u32 side = axes == 1 ? static_cast<u32>(threads) : 1;
  while (axes > 1 && u64{side} * side * (axes == 3 ? side : 1) < threads) ++side;
  const u32 usual_block = usage.block_axes[0] || axes > 1 ? scales[0].block[axes - 1] : 1024;
  return choose_geometry(manifest.geometry, usage, kernel, side, std::min(side, usual_block));
}

}  // namespace

std::optional<Dim3> as_dim3(const std::optional<cubin::Shape>& shape) {
  if (!shape) return std::nullopt;
  return Dim3{(*shape)[0], (*shape)[1], (*shape)[2]};
}

bool is_fully_given(const Manifest& manifest, const cubin::Kernel& kernel) {
  return manifest.arguments && manifest.geometry.grid &&
         (manifest.geometry.block || kernel.required_block);
}

std::vector<Call> plan_calls(const Manifest& manifest, const Usage& usage,
                             const cubin::Kernel& kernel, bool for_timing) {
  if (is_fully_given(manifest, kernel)) {
    const Geometry defaults{.block = as_dim3(kernel.required_block).value_or(Dim3{})};
    return {{manifest.geometry.over(defaults), *manifest.arguments}};
  }
  if (manifest.arguments)
    return {{geometry_for_arguments(manifest, usage, kernel), *manifest.arguments}};

  std::vector<Call> calls;
  if (for_timing && usage.block_axes[0])
    calls.push_back(guess_call(manifest, usage, kernel, filling_scale));
  for (const auto& scale : scales) calls.push_back(guess_call(manifest, usage, kernel, scale));
  return calls;
}

}  // namespace workbench::infer
