#include "infer/relaunch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "infer/infer.hpp"

namespace workbench::infer {
namespace {

using device::Dim3;
using Shapes = std::vector<Dim3>;

bool is_linear(const Geometry& geometry) {
  return geometry.grid.count() == geometry.grid.x && geometry.block.count() == geometry.block.x;
}

bool may_fix_its_block(const Usage& usage, const cubin::Kernel& kernel) {
  return !usage.reads_block_size || kernel.shared_bytes > 0;
}

Shapes blocks_for(const Usage& usage, const cubin::Kernel& kernel, Dim3 tried, bool crashed) {
  if (const auto required = as_dim3(kernel.required_block)) return {*required};
  const bool is_square = usage.thread_axes[1];
  Shapes blocks = is_square ? Shapes{{16, 16}, {32, 32}, {32, 8}, {8, 8}}
                            : Shapes{{256}, {128}, {512}, {1024}, {64}, {32}};
  if (!may_fix_its_block(usage, kernel)) blocks = {is_square == (tried.y > 1) ? tried : blocks[0]};

  // A smaller block hides a missing barrier, so it takes a reason.
  const u64 fewest = crashed || !usage.reads_block_size ? 1 : tried.count();
  const u64 most = as_dim3(kernel.max_threads).value_or(Dim3{1024}).count();
  std::erase_if(blocks, [&](Dim3 block) { return block.count() < fewest || block.count() > most; });
  return blocks;
}

Shapes square_grids(const Usage& usage, Dim3 block, u64 side) {
  Shapes grids = {{divide_up(side, block.x), divide_up(side, block.y)}};
  for (const u32 tile : {16, 32, 64})
    if (tile < side || !usage.reads_block_size)
      grids.push_back({divide_up(side, tile), divide_up(side, tile)});
  return grids;
}

Shapes linear_grids(const Usage& usage, Dim3 block, const Geometry& tried) {
  constexpr u64 warp_size = 32, largest_team = 256;
  const u64 elements = tried.grid.count() * tried.block.count();
  if (block.count() >= elements && tried.grid.count() > 1) return {};
  if (!usage.block_axes[0]) return {Dim3{}};
  Shapes grids = {{divide_up(elements, block.count())}};
  if (usage.cooperates && is_linear(tried) && block.count() <= largest_team)
    grids.insert(grids.end(),
                 {{divide_up(warp_size * elements, block.count())}, {static_cast<u32>(elements)}});
  return grids;
}

}  // namespace

std::vector<Geometry> other_geometries(const Usage& usage, const cubin::Kernel& kernel,
                                       const Geometry& tried, bool crashed) {
  if (usage.thread_axes[2] || usage.block_axes[2] || kernel.cluster) return {};
  std::vector<Geometry> found = {tried};
  for (const Dim3 block : blocks_for(usage, kernel, tried.block, crashed)) {
    const Shapes grids = usage.block_axes[1]
                             ? square_grids(usage, block, u64{tried.grid.x} * tried.block.x)
                             : linear_grids(usage, block, tried);
    for (const Dim3 grid : grids)
      if (std::ranges::none_of(found, [&](const Geometry& known) {
            return known.grid == grid && known.block == block;
          }))
        found.push_back({grid, block, tried.shared_bytes});
  }
  found.erase(found.begin());
  return found;
}

std::optional<Call> with_ragged_length(Call call) {
  // Short of whole warps, but still whole vectors of up to eight elements.
  constexpr u64 shortfall = 24, shortest = 64;
  const auto is_integer = [](const Argument& argument) {
    return !argument.is_buffer() && !is_float(argument.type) && size_of(argument.type) > 1;
  };
  if (!is_linear(call.geometry) || std::ranges::count_if(call.arguments, is_integer) != 1)
    return std::nullopt;
  Argument& length = *std::ranges::find_if(call.arguments, is_integer);
  const u64 value = load(length.type, length.given, 0);
  if (value < shortest) return std::nullopt;
  length = parse_argument(fmt::format("{}={}", name_of(length.type), value - shortfall), "--arg");
  return call;
}

}  // namespace workbench::infer
