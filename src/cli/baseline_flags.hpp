#pragma once

#include "cli/kernel_flags.hpp"

namespace workbench::cli {

// The baseline's own source and launch.
struct BaselineFlags {
  void declare(CommandLine& line, std::vector<std::string>& arguments);
  bool sets_launch() const {
    return !entry.empty() || !grid.empty() || !block.empty() || !shared_bytes.empty();
  }
  // Applies the call's flags too, since a size holds for both sides.
  suite::BaselineChoice choose(std::vector<workload::Manifest>& manifests,
                               const KernelFlags& kernel, const CommandLine& line) const;

  std::string path, entry, grid, block, shared_bytes;
};

}  // namespace workbench::cli
