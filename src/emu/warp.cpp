#include "emu/warp.hpp"

#include <fmt/core.h>

#include "emu/block.hpp"
#include "emu/grid.hpp"

namespace workbench::emu {
namespace {

std::string describe_position(u64 index, device::Dim3 shape) {
  if (shape.count() == shape.x) return std::to_string(index);
  const device::Dim3 at = position_in(shape, index);
  return fmt::format("({},{},{})", at.x, at.y, at.z);
}

}  // namespace

Warp::Warp(Block& owner)
    : grid(owner.grid),
      program(grid.program),
      block(owner),
      cluster(owner.cluster),
      rows(program.first_constant + program.constants.size()),
      unwritten(rows.size()),
      saved_rows(program.first_constant) {
  predicates[predicate_true] = all_lanes;
  Slot slot = program.first_constant;
  for (const ConstantRow& constant : program.constants) {
    u32 value = constant.value;
    if (constant.bank) std::memcpy(&value, &grid.banks[*constant.bank][value], sizeof value);
    rows[slot++].fill(value);
  }
}

void Warp::start(u32 index_in_block) {
  index = index_in_block;
  const u64 threads_left = grid.block_shape.count() - thread(0);
  live = threads_left >= warp_size ? all_lanes : (1U << threads_left) - 1;
  active = live;
  next = 0;
  yielded = 0;
  unwritten.reset(program.first_constant);
  scoreboard.reset();
  agent = block.rank * grid.warps_in_block + index;
  knowledge.clear();
  lane_clocks.clear();
  recalled.reset();
  copy_stream = bulk_stream = 0;
  copies_shared_at = 0;
  held_registers = grid.module.allotted_registers;
  groups.clear();
  at_cluster_barrier = 0;
  vote = {};
  clock_readings = 0;
  stacks.clear();
}

std::string describe_thread(const Grid& grid, u32 thread) {
  return "thread " + describe_position(thread, grid.block_shape);
}

device::Site site_of(const Warp& warp, u32 step, std::optional<u32> thread) {
  const sass::Instruction& instruction = warp.program.listing[step];
  device::Site site{instruction.text, instruction.offset, {}, warp.program.name};
  if (thread) site.thread = warp.block.index * warp.grid.block_shape.count() + *thread;
  return site;
}

device::Fault make_fault(const Step& step, const Warp& warp, unsigned lane, FaultKind kind,
                         std::string_view reason, Cause cause, std::optional<device::Site> other) {
  std::optional<device::Site> site;
  if (step.index < warp.program.listing.size()) site = site_of(warp, step.index, warp.thread(lane));
  const std::string place =
      site ? fmt::format("`{}` at {:#06x}, ", site->instruction, site->offset) : "";
  device::Fault fault(kind,
                      fmt::format("{}: {}{} of block {}", reason, place,
                                  describe_thread(warp.grid, warp.thread(lane)),
                                  describe_position(warp.block.index, warp.grid.shape)),
                      cause);
  fault.site = std::move(site);
  fault.other = std::move(other);
  return fault;
}

void fail(const Step& step, const Warp& warp, unsigned lane, FaultKind kind,
          std::string_view reason, Cause cause, std::optional<device::Site> other) {
  throw make_fault(step, warp, lane, kind, reason, cause, std::move(other));
}

}  // namespace workbench::emu
