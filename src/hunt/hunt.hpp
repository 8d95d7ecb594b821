#pragma once

#include "hunt/journal.hpp"
#include "suite/settings.hpp"

namespace workbench::hunt {

struct Request {
  suite::Settings settings;  // its toolchain, device, architecture, seed, shard and time-outs
  fs::path folder, programs_folder;
  std::optional<double> minutes;
  std::optional<u64> programs;
  std::function<void(const Journal&)> on_round;
};

// Starts the hunt, or goes on with the one in its folder. Throws an Error where that is another.
Journal run_hunt(const Request& request);

}  // namespace workbench::hunt
