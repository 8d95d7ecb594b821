#pragma once

#include "artifact/record.hpp"
#include "base/counts.hpp"

// What a kernel costs, as the emulator counts it. No count is a time.
namespace workbench::artifact {

// Where the code has no lines, `source` has only a text: that of an instruction, or none for all
// those that touch no memory.
struct LineCosts {
  SourceLine source;
  WorkCounts counts;
};

// Counts over the time that a GPU took.
struct Rates {
  double gb_per_s = 0, gflop_per_s = 0;
  double copy_gb_per_s = 0;         // of a plain copy that moves as many bytes; 0 if not measured
  double peak_f32_gflop_per_s = 0;  // from the GPU's clock and multiprocessors
};

struct Costs {
  std::string problem;  // a hash of sizes, arguments and seed: counts compare where it is equal
  WorkCounts total;
  std::map<std::string, u64> pipes;  // warp instructions
  std::vector<LineCosts> lines;
  std::optional<Occupancy> occupancy;  // of the launch with the most instructions
  u64 blocks = 0, blocks_counted = 0;  // where the second is less, the counts are estimates
  WorkCounts margin;                   // by which each total may then be off
  u64 distinct_bytes = 0;         // of global memory: those that it reads, plus those it writes
  bool depends_on_order = false;  // warps wait or compete, so a GPU may count otherwise
  std::optional<Rates> rates;

  bool is_sampled() const { return blocks_counted < blocks; }
};

// Null where there are none.
inline const Costs* costs_of(const std::optional<Side>& side) {
  return side ? side->costs.get() : nullptr;
}

Json to_json(const Rates& rates);
Json to_json(const Costs& costs);
std::shared_ptr<const Costs> costs_from_json(const Json& json);

}  // namespace workbench::artifact
