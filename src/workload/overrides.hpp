#pragma once

#include <span>

#include "workload/manifest.hpp"

namespace workbench::workload {

// What the command line says of a call, as it was typed. What is empty was not given.
struct Overrides {
  std::string entry, grid, block, shared_bytes, cluster;
  std::vector<std::string> arguments;  // SPEC, NAME=SPEC or INDEX=SPEC
  std::vector<std::string> sizes;      // NAME=V[,V...]
  std::vector<std::string> buffers;    // NAME=SPEC
  std::vector<std::string> baseline_arguments;
  std::optional<u64> multiple_of;
  Tolerance tolerance;
};

// NAME=V[,V...]. Throws an Error that names --size.
SizeValues parse_size_flag(std::string_view text);

// Changes each manifest, and the baseline's where there is one; that needs a single candidate,
// which gets the baseline's launches. A size or a single argument need only fit one of the
// manifests. Throws an Error that names the flag.
void apply_overrides(const Overrides& overrides, std::span<Manifest> manifests,
                     Manifest* baseline = nullptr);

}  // namespace workbench::workload
