#pragma once

#include "artifact/read.hpp"

namespace workbench::artifact {

// The growth that is let through.
struct Tolerance {
  s64 instructions = 0;
  s64 registers = 0;
  double time_percent = 5;
  double cost_percent = 0;
};

struct Regression {
  // Worst first. `gap` is growth in instructions relative to the run's own baseline toolchain.
  enum class Kind {
    build_failure,
    failure,
    vanished,
    skipped,
    registers,
    instructions,
    gap,
    cost,
    time
  };

  Kind kind;
  std::string kernel;
  std::string detail;
  s64 from = 0, to = 0;  // for the kinds that are counts
};

std::string_view name_of(Regression::Kind kind);

struct GuardResult {
  enum class Outcome { ok, regression, nothing_compared };

  Outcome outcome = Outcome::ok;
  fs::path baseline, latest;
  Tolerance tolerance;
  std::vector<Regression> regressions;
  std::vector<std::string> compared;       // in both runs, with a result to compare
  std::vector<std::string> still_failing;  // as in the baseline
  std::vector<std::string> unchecked;      // new, skipped, or with no counts
  std::vector<std::string> caveats;
  bool is_static = false;  // no kernel ran
};

GuardResult guard(const Artifact& baseline, const Artifact& latest, const Tolerance& tolerance);

}  // namespace workbench::artifact
