#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/counts.hpp"
#include "emu/transfers.hpp"

namespace workbench::emu {

struct Grid;
struct Step;
struct Warp;

struct InstructionCosts {
  u32 offset = 0;
  std::string text;
  std::string_view pipe;
  WorkCounts counts;
};

// Where blocks were left out, the counts are scaled up to the whole grid.
struct LaunchCosts {
  std::vector<InstructionCosts> instructions;  // those that ran
  Occupancy occupancy;
  u64 blocks = 0, blocks_counted = 0;
  WorkCounts margin;       // by which their totals may then be off
  u64 distinct_bytes = 0;  // in the sectors of global memory that it reads, plus those it writes
  bool depends_on_order = false;  // warps wait for each other or compete, for as long as it takes
};

// Counts what the instructions of launches cost. One thread uses it at a time.
class Meter {
 public:
  // Once a launch has taken so many warp instructions, its other blocks may be left out.
  explicit Meter(u64 budget) : budget_(budget) {}

  u64 budget() const { return budget_; }
  const std::vector<LaunchCosts>& launches() const { return launches_; }

  void start(const Grid& grid);
  // Before the warp runs that step, whose guard lets `executing` through.
  void count(const Step& step, Warp& warp, LaneMask executing);
  void count_bulk_copy(const Step& step, const Warp& warp, u64 address, u32 size, bool writes);
  // With the blocks that have run so far. Those of the first part stand only for themselves, and
  // the later parts are a sample of the rest.
  void end_part(u64 blocks);
  void finish(const Grid& grid, const Occupancy& occupancy);

 private:
  enum class Access : u8 {
    none,
    load,
    store,
    atomic,
    matrix_load,
    matrix_store,
    copy,
    direct_copy
  };
  struct Tally {
    Access access = Access::none;
    bool jumps_by_register = false;
    u32 flops = 0;
    WorkCounts counts;
  };
  // Which sectors of one allocation were read, or written.
  struct Footprint {
    std::vector<bool> sectors;
    u64 count = 0;
    std::vector<u64> after_parts;  // `count` at the end of each
  };
  struct Progress {
    u64 blocks = 0;
    WorkCounts total;
  };

  void count_access(const Step& step, Warp& warp, LaneMask executing, Tally& tally);
  void count_global(const Step& step, Warp& warp, const Request& request, Tally& tally);
  WorkCounts margin(u64 blocks) const;
  u64 distinct_bytes(u64 blocks) const;
  void touch(const Warp& warp, u64 address, u32 size, bool writes);

  u64 budget_;
  std::vector<Tally> tallies_;                            // for each step
  std::map<std::pair<u64, bool>, Footprint> footprints_;  // by allocation, and whether written
  std::vector<Progress> parts_;
  std::vector<WorkCounts> of_first_part_;  // for each step
  std::vector<LaunchCosts> launches_;
};

}  // namespace workbench::emu
