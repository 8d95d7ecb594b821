#pragma once

#include <functional>

#include "artifact/record.hpp"

// Ranks many rivals by their times. It touches no device.
namespace workbench::timing {

// The chance that any interval of a run misses its true value, before the allowance below.
inline constexpr double overall_risk = 0.01;
// The interval of a ratio is widened by what is left of placement, which more samples would not
// reveal.
inline constexpr double ratio_allowance = 0.001;

struct RaceOptions {
  u32 repeat = 1;  // multiplies the rounds and the time that close rivals get
  u32 races = 1;   // the risk is shared among them
  double allowance = ratio_allowance;
};

struct Round {
  std::vector<double> times_us;  // one for each rival that was asked for; none ends the race
  double cost_s = 0;
};

struct Standing {
  u32 rank = 0;                  // from 1; rivals that were not told apart share one
  artifact::Speed speed;         // its time over the leader's, in the rounds that both ran
  std::vector<double> times_us;  // one for each round that it ran
};

// Asks for rounds of those that no other has been shown to beat, until they are as good as equal
// or the time is spent. Gives a standing for each rival, or none after too few rounds.
std::vector<Standing> race(std::size_t rivals,
                           const std::function<Round(const std::vector<std::size_t>&)>& run_round,
                           const RaceOptions& options);

}  // namespace workbench::timing
