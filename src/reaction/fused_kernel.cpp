#include <algorithm>

#include "reaction/kernels.hpp"
#include "reaction/ptx_writer.hpp"

// A block is one warp. It walks down a strip 128 cells wide, four to a lane, and pushes each row
// that it loads through a pipeline with a stage for each step. A stage lags one row behind the one
// before it, and spoils one more column at each edge of the strip, so strips overlap. All state is
// in registers, and lanes trade their edges by shuffle.
namespace workbench::reaction {
namespace {

using Operand = PtxWriter::Operand;

constexpr u32 lanes = 32, cells_per_lane = 4;
// With two warps to a scheduler, little else hides latency. So a row is loaded well before its use,
// and fetched into the L2 cache well before that. These were the best distances on an H200.
constexpr u32 rows_loaded_ahead = 4, rows_prefetched_ahead = 4;

using Row = std::array<Operand, cells_per_lane>;
using Rows = std::array<Row, 2>;  // of u and of v

u32 divide_up(u32 total, u32 part) { return (total + part - 1) / part; }

// With d(x, y) = a(x, y) + a(x + 1, y + 1), the four neighbours of a cell add up to
// d(x, y - 1) + d(x - 1, y). Each d serves two cells, which saves one addition of three.
struct Stage {
  Rows centre;    // the row that it will step next
  Rows diagonal;  // d for the row above that
};

class FusedWriter {
 public:
  FusedWriter(u32 side, const Rates& rates, u32 depth)
      : side_(side), rates_(rates), depth_(depth) {}

  Generated write() {
    find_columns();
    find_rows();
    std::vector<Rows> ahead;
    while (ahead.size() < rows_loaded_ahead) ahead.push_back(load_row());
    std::vector<Stage> stages;
    while (stages.size() < depth_) stages.push_back({zeros(), zeros()});
    const std::vector<Stage> carried = stages;

    ptx_.label("next_rows");
    for (const Rows& slot : ahead) {
      Rows row = copy_of(slot);
      assign(slot, load_row());
      for (Stage& stage : stages) row = push(stage, row);
      store_row(row);
    }
    for (u32 i = 0; i < depth_; ++i) {
      assign(carried[i].centre, stages[i].centre);
      assign(carried[i].diagonal, stages[i].diagonal);
    }
    ptx_.emit("@" + ptx_.predicate("setp.lt.s32", {store_y_, end_y_}) + " bra.uni", {"next_rows"});

    const std::string entry = "reaction_fused" + number(depth_);
    return {entry, ptx_.finish(entry), {{divide_up(side_, kept_columns())}, {lanes}}, depth_};
  }

 private:
  u32 margin() const { return divide_up(depth_, cells_per_lane) * cells_per_lane; }
  u32 kept_columns() const { return lanes * cells_per_lane - 2 * margin(); }
  // Otherwise a lane's cells could wrap around, or not start at a multiple of 16 bytes.
  u32 access_width() const { return side_ % cells_per_lane == 0 ? cells_per_lane : 1; }
  u64 pitch() const { return u64{side_} * sizeof(float); }

  // (index - distance) on the ring, however small the ring is.
  Operand back(const Operand& index, u32 distance) {
    return ptx_.word("rem.u32", {ptx_.word("add.u32", {index, number(side_ - distance % side_)}),
                                 number(side_)});
  }

  void find_columns() {
    const Operand in_strip =
        ptx_.word("mul.lo.u32", {ptx_.word("mov.u32", {"%tid.x"}), number(cells_per_lane)});
    const Operand shifted = ptx_.word(
        "mad.lo.u32", {ptx_.word("mov.u32", {"%ctaid.x"}), number(kept_columns()), in_strip});
    const Operand is_kept = ptx_.predicate(
        "setp.lt.u32",
        {ptx_.word("sub.u32", {in_strip, number(margin())}), number(kept_columns())});
    inputs_ = ptx_.inputs();
    outputs_ = ptx_.outputs();
    for (u32 cell = 0; cell < cells_per_lane; cell += access_width()) {
      const Operand column = ptx_.word("add.u32", {shifted, number(cell)});
      const Operand is_inside = ptx_.predicate("setp.lt.u32", {column, number(side_ + margin())});
      columns_.push_back(back(column, margin()));
      keeps_.push_back(ptx_.predicate("and.pred", {is_kept, is_inside}));
    }
  }

  void find_rows() {
    const Operand rows = ptx_.word("ld.param.u32", {"[rows]"});
    first_y_ = ptx_.word("mul.lo.u32", {ptx_.word("mov.u32", {"%ctaid.y"}), rows});
    end_y_ = ptx_.word("min.u32", {ptx_.word("add.u32", {first_y_, rows}), number(side_)});
    load_y_ = back(first_y_, depth_);
    store_y_ = ptx_.word("sub.s32", {first_y_, number(2 * depth_)});
  }

  Operand address(const Operand& base, const Operand& y, std::size_t access) {
    return ptx_.advance(ptx_.advance(base, y, pitch()), columns_[access], sizeof(float));
  }

  Rows load_row() {
    Rows row;
    for (const std::size_t field : {0, 1})
      for (std::size_t access = 0; access < columns_.size(); ++access)
        std::ranges::copy(ptx_.load(address(inputs_[field], load_y_, access), access_width()),
                          &row[field][access]);
    const Operand later = ptx_.word(
        "min.u32",
        {ptx_.word("add.u32", {load_y_, number(rows_prefetched_ahead)}), number(side_ - 1)});
    for (const Operand& input : inputs_)
      ptx_.emit("prefetch.global.L2", {"[" + address(input, later, 0) + "]"});
    ptx_.emit("mov.u32", {load_y_, ptx_.after(load_y_, side_)});
    return row;
  }

  // The first rows only fill the pipeline.
  void store_row(const Rows& row) {
    const Operand is_ours =
        ptx_.predicate("and.pred", {ptx_.predicate("setp.ge.s32", {store_y_, first_y_}),
                                    ptx_.predicate("setp.lt.s32", {store_y_, end_y_})});
    for (std::size_t access = 0; access < columns_.size(); ++access) {
      const Operand guard = ptx_.predicate("and.pred", {is_ours, keeps_[access]});
      for (const std::size_t field : {0, 1}) {
        const Operand* first = &row[field][access];
        ptx_.store(guard, address(outputs_[field], store_y_, access),
                   {first, first + access_width()});
      }
    }
    ptx_.emit("add.s32", {store_y_, store_y_, "1"});
  }

  // Takes the row below the stage's centre, and gives the centre one step later.
  Rows push(Stage& stage, const Rows& below) {
    Rows sums;
    for (const std::size_t field : {0, 1}) {
      const Row& centre = stage.centre[field];
      Row& diagonal = stage.diagonal[field];
      Row to_left;  // d(x - 1, y)
      const Operand west = ptx_.real("shfl.sync.up.b32", {centre.back(), "1", "0", "0xffffffff"});
      for (u32 x = 0; x < cells_per_lane; ++x) {
        to_left[x] = ptx_.real("add.f32", {x > 0 ? centre[x - 1] : west, below[field][x]});
        sums[field][x] = ptx_.real("add.f32", {diagonal[x], to_left[x]});
      }
      std::copy(to_left.begin() + 1, to_left.end(), diagonal.begin());
      diagonal.back() = ptx_.real("shfl.sync.down.b32", {to_left[0], "1", "31", "0xffffffff"});
    }
    Rows next;
    for (u32 x = 0; x < cells_per_lane; ++x) {
      const Pair cell =
          react(ptx_, rates_, {stage.centre[0][x], stage.centre[1][x]}, {sums[0][x], sums[1][x]});
      for (const std::size_t field : {0, 1}) next[field][x] = cell[field];
    }
    stage.centre = below;
    return next;
  }

  Rows copy_of(Rows rows) {
    for (Row& row : rows)
      for (Operand& cell : row) cell = ptx_.real("mov.f32", {cell});
    return rows;
  }

  Rows zeros() {
    Row row;
    row.fill(literal(0));
    return copy_of({row, row});
  }

  void assign(const Rows& targets, const Rows& values) {
    for (const std::size_t field : {0, 1})
      for (u32 x = 0; x < cells_per_lane; ++x)
        ptx_.emit("mov.f32", {targets[field][x], values[field][x]});
  }

  u32 side_;
  Rates rates_;
  u32 depth_;
  PtxWriter ptx_;
  Pair inputs_, outputs_;
  std::vector<Operand> columns_, keeps_;  // for each access of a lane
  Operand first_y_, end_y_, load_y_, store_y_;
};

}  // namespace

Generated fused_kernel(u32 side, const Rates& rates, u32 depth) {
  return FusedWriter(side, rates, depth).write();
}

LaunchShape launch_shape(const Generated& kernel, u32 side, u32 registers, u32 multiprocessors) {
  if (kernel.band_depth == 0) return {kernel.geometry};
  // Each of a multiprocessor's four schedulers has 512 registers a lane, handed out in eights.
  const u32 warps_each = 4 * std::clamp(512 / (divide_up(std::max(registers, 1U), 8) * 8), 1U, 8U);
  const auto rows_with = [&](u32 warps) {
    return divide_up(side,
                     std::max(1U, std::max(multiprocessors, 1U) * warps / kernel.geometry.grid.x));
  };
  // Every band starts by filling its pipeline. Where that would be half its work, one warp to a
  // scheduler is faster than more.
  const bool is_short = rows_with(warps_each) < 2 * kernel.band_depth;
  LaunchShape shape{kernel.geometry, rows_with(is_short ? 4 : warps_each)};
  shape.geometry.grid.y = divide_up(side, shape.rows);
  return shape;
}

}  // namespace workbench::reaction
