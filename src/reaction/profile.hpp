#pragma once

#include <functional>
#include <optional>

#include "reaction/variant.hpp"
#include "suite/run.hpp"

namespace workbench::reaction {

struct Request {
  Problem problem;
  std::optional<Fields> start;  // seeded where absent
  std::string variant;          // one of them, "all", or "auto" for the fastest that builds

  // These see the first variant that passed, before any step and at each pause, and at its end.
  std::function<void(const Fields&, u64 step)> on_frame;
  std::function<void(const Fields&)> on_end;
};

// Builds each variant, checks it against the oracle, runs all the steps and times it: a record for
// each. The mode "auto" becomes "bench" on a GPU, and "correct" elsewhere. Throws an Error, before
// any work, where the fields do not fit in memory.
suite::Result profile(const Request& request, suite::Settings settings);

}  // namespace workbench::reaction
