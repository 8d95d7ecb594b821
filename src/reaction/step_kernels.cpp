#include "reaction/kernels.hpp"
#include "reaction/ptx_writer.hpp"

namespace workbench::reaction {
namespace {

using Operand = PtxWriter::Operand;
using Row = std::vector<Operand>;

workload::Geometry covering(u64 columns, u64 rows, device::Dim3 block) {
  return {{static_cast<u32>((columns + block.x - 1) / block.x),
           static_cast<u32>((rows + block.y - 1) / block.y)},
          block};
}

// Each thread steps `height` rows of `width` cells. All its loads come before its first store, so
// that they are in flight together.
Generated tile_kernel(std::string entry, u32 side, const Rates& rates, u32 width, u32 height) {
  PtxWriter ptx;
  const u32 tiles_across = side / width, tiles_down = (side + height - 1) / height;
  const u64 pitch = u64{side} * sizeof(float);
  const Operand x =
      ptx.word("mul.lo.u32", {ptx.thread_index_below("x", tiles_across), number(width)});
  const Operand top =
      ptx.word("mul.lo.u32", {ptx.thread_index_below("y", tiles_down), number(height)});
  const Operand west = ptx.before(x, side),
                east = ptx.after(ptx.word("add.u32", {x, number(width - 1)}), side);
  std::vector<Operand> ys = {ptx.before(top, side), top};
  while (ys.size() < height + 2) ys.push_back(ptx.after(ys.back(), side));

  // For each field: the rows from above the tile to below it, and the cells to either side.
  std::array<std::vector<Row>, 2> rows, edges;
  const Pair inputs = ptx.inputs();
  for (const std::size_t field : {0, 1})
    for (u32 i = 0; i < ys.size(); ++i) {
      const Operand start = ptx.advance(inputs[field], ys[i], pitch);
      const auto load = [&](const Operand& column, u32 count) {
        return ptx.load(ptx.advance(start, column, sizeof(float)), count);
      };
      rows[field].push_back(load(x, width));
      if (i > 0 && i <= height) edges[field].push_back({load(west, 1)[0], load(east, 1)[0]});
    }

  const Pair outputs = ptx.outputs();
  for (u32 i = 0; i < height; ++i) {
    std::array<Row, 2> next;
    for (u32 column = 0; column < width; ++column) {
      const auto sum = [&](std::size_t field) {
        const Row& own = rows[field][i + 1];
        const Operand across =
            ptx.real("add.f32", {column > 0 ? own[column - 1] : edges[field][i][0],
                                 column + 1 < width ? own[column + 1] : edges[field][i][1]});
        return ptx.real(
            "add.f32",
            {across, ptx.real("add.f32", {rows[field][i][column], rows[field][i + 2][column]})});
      };
      const Pair cell =
          react(ptx, rates, {rows[0][i + 1][column], rows[1][i + 1][column]}, {sum(0), sum(1)});
      for (const std::size_t field : {0, 1}) next[field].push_back(cell[field]);
    }
    const bool may_overhang = side % height != 0 && i >= side % height;
    const Operand guard =
        may_overhang
            ? ptx.predicate("setp.lt.u32", {ptx.word("add.u32", {top, number(i)}), number(side)})
            : "";
    for (const std::size_t field : {0, 1})
      ptx.store(guard, ptx.advance(ptx.advance(outputs[field], ys[i + 1], pitch), x, sizeof(float)),
                next[field]);
  }
  std::string text = ptx.finish(entry);
  return {std::move(entry), std::move(text), covering(tiles_across, tiles_down, {64, 4})};
}

}  // namespace

Generated plain_kernel(u32 side, const Rates& rates) {
  return tile_kernel("reaction_plain", side, rates, 1, 1);
}

Generated vector_kernel(u32 side, const Rates& rates) {
  // Otherwise a row would not start at a multiple of 16 bytes.
  const u32 width = side % 4 == 0 ? 4 : 1;
  return tile_kernel("reaction_vector", side, rates, width, 2);
}

// Up to three cells at the end are left out, which no clock can tell.
Generated copy_kernel(u32 side) {
  PtxWriter ptx;
  const u64 quads = std::min<u64>(u64{side} * side / 4, UINT32_MAX - 1024);
  const Operand index = ptx.thread_index_below("x", quads);
  const Pair inputs = ptx.inputs(), outputs = ptx.outputs();
  const std::array values = {ptx.load(ptx.advance(inputs[0], index, 16), 4),
                             ptx.load(ptx.advance(inputs[1], index, 16), 4)};
  for (const std::size_t field : {0, 1})
    ptx.store("", ptx.advance(outputs[field], index, 16), values[field]);
  return {"reaction_copy", ptx.finish("reaction_copy"), covering(quads, 1, {256})};
}

}  // namespace workbench::reaction
