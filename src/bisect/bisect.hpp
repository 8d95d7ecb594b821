#pragma once

#include "bisect/history.hpp"
#include "suite/run.hpp"

namespace workbench::bisect {

struct Version {
  std::string name;           // "12.4.131", or a short hash
  std::string date, subject;  // of a commit
};

struct Bisection {
  std::string toolchain;  // as the user wrote it
  std::string compiler;   // its part whose versions were tried
  bool is_of_commits = false;
  Span span = Span::neighbours;
  std::vector<Version> versions;  // oldest first; of commits, only some were tried
  std::vector<History> histories;
  bool had_trouble = false;  // a version could not be fetched or run
  bool partial = false;      // interrupted
};

// Tries each release of ptxas from `from` to `to`, or searches those commits of the stack. An empty
// end is open. Throws an Error for bad input, which the newest version is the first to meet.
Bisection bisect_kernels(const std::vector<workload::Manifest>& manifests,
                         const suite::Settings& settings, const std::string& from,
                         const std::string& to);

suite::Conclusion conclude(const Bisection& bisection);

}  // namespace workbench::bisect
