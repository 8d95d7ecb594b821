#pragma once

#include <memory>
#include <vector>

#include "emu/program.hpp"

// Follows values that were never written, bit by bit. Holding or moving one is no fault: ptxas
// saves unwritten registers on the stack, and packs halves into them. Depending on one is.
namespace workbench::emu {

// Where such a value was first picked up.
struct Origin {
  enum class Kind : u8 {
    own_register,
    shared_memory,
    local_memory,
    global_memory,
    constant_memory,
    idle_lane
  };
  Kind kind = Kind::own_register;
  Slot slot = 0;
  u32 step = 0;
};

// A value is followed through several other runs at once, each of which found other garbage in the
// storage that was never written. A row says which of its bits differ in that run.
inline constexpr u32 other_runs = 6;
using Differences = std::array<Row, other_runs>;

// The state of one warp's registers.
class Unwritten {
 public:
  explicit Unwritten(std::size_t slot_count);

  // Marks every register, as for a new warp.
  void reset(Slot first_constant);

  LaneMask lanes(Slot slot) const { return lanes_[slot]; }
  void mark_written(Slot slot, LaneMask lanes) { lanes_[slot] &= ~lanes; }

  // The bits of each lane that are not defined. A predicate has just bit 0.
  Row bits(Slot slot) const;
  void set_bits(Slot slot, LaneMask lanes, const Row& bits, Origin origin);

  // Memory keeps only which bits are not defined. For lanes that were set that way, the other runs'
  // garbage is made up from `value`, so that copies of one value agree.
  Differences differences(Slot slot, const Row& value) const;
  void set_differences(Slot slot, LaneMask lanes, const Differences& differences, Origin origin);

  // The lanes that nothing at all has touched.
  LaneMask untouched(Slot slot) const;
  // `reader` is the step to blame for a register that is itself untouched.
  Origin origin(Slot slot, unsigned lane, u32 reader) const;

 private:
  struct Detail {
    LaneMask touched = 0;   // the lanes that `bits` and `origin` describe
    LaneMask followed = 0;  // and `differences`
    Origin origin;
    Row bits;
    Differences differences;
  };

  std::vector<LaneMask> lanes_;
  std::vector<std::unique_ptr<Detail>> details_;  // null until they are needed
  std::vector<Slot> detailed_;
};

// The lanes that a write to the slot changes.
inline LaneMask lanes_written(Slot slot, LaneMask executing) {
  return is_uniform(slot) ? all_lanes : executing;
}

// Stands in for the content of storage that was never written: the same on every run, and
// different from place to place, so that two such values do not cancel.
inline u32 garbage_for(u32 place) { return (place + 1) * 0x9e37'79b1U; }

// Gives the untouched lanes among the step's sources their garbage, and an origin.
void touch_sources(const Step& step, Warp& warp);

// Runs an arithmetic step that has a never-written source, and marks the bits that depend on it.
void compute_with_unwritten(const Step& step, Warp& warp);

// Marks what the step may change in these lanes, because its guard or source `cause` is unwritten.
void spoil_results(const Step& step, Warp& warp, LaneMask lanes, Slot cause);

// Reports a hazard if the need is not met.
void check_need(const Step& step, Warp& warp, const Need& need);

[[noreturn]] void fail_unwritten(const Step& step, const Warp& warp, unsigned lane, Origin origin,
                                 Need::Use use);
// Reports that such a value reaches global memory. A whole program goes on after that.
void store_unwritten(const Step& step, const Warp& warp, unsigned lane, Origin origin);

}  // namespace workbench::emu
