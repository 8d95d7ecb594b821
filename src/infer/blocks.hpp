#pragma once

#include "infer/launch_rule.hpp"

namespace workbench::infer {

// What probing has shown of one kernel.
struct Learned {
  Values point;  // round sizes at which it runs, with several blocks on each axis
  // The likeliest first. Empty where it faults in every block, at all sizes that were tried.
  std::vector<LaunchRule> rules;
  std::vector<Dim3> misaligned_blocks;  // usual ones, which have no rule as it faults there
  std::vector<Dim3> oversized_blocks;   // likewise, those that overrun its shared arrays
  bool has_run = false;                 // in some block, though there may be no rule for its grid
  bool has_free_block = false;  // it reads its block size, and is to be held to each of `rules`
  std::optional<device::Fault> fault;  // the one in the likeliest block, where there is no rule
};

// Sizes are probed at a few times one of these.
inline constexpr std::array<u64, 4> scales = {128, 32, 8, 2};

// `target` is for a candidate, and `start` the point at which its oracle runs.
Learned learn_kernel(const Prober& prober, u64 largest_scale, const Extents* target = nullptr,
                     const Values* start = nullptr);

// The block for a kernel of which nothing can be learned.
Dim3 usual_block(const Kernel& kernel);

// Where a number has no bearing on what is touched: a small integer, or a float between 0 and 1.
// They differ from one number to the next, so that a swap shows.
u64 plain_value(const Number& number, std::size_t turn);

}  // namespace workbench::infer
