#pragma once

#include "suite/run.hpp"

namespace workbench::capture {

// Replays the candidate's launches, and adds a last record for the two programs as wholes: what
// they copied back and, in bench mode, the time of all their launches.
suite::Result compare_captures(const fs::path& candidate, const fs::path& baseline,
                               const workload::Tolerance& tolerance,
                               const suite::Settings& settings);

// The sum of the times, each as often as it is counted. The interval is the sum of theirs.
struct Counted {
  artifact::Timing timing;
  u64 times = 1;
};
artifact::Timing total_of(std::span<const Counted> launches);

// For two times that were not measured in turn.
artifact::Speed speed_of(const artifact::Timing& candidate, const artifact::Timing& baseline);

}  // namespace workbench::capture
