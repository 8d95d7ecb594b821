#pragma once

#include "cli/run_flags.hpp"

namespace workbench::cli {

// What to run, and how it is called.
struct KernelFlags {
  void declare(CommandLine& line);
  void apply_to(toolchain::Source& source) const;
  // The call's flags are not yet applied to them.
  std::vector<workload::Manifest> manifests(const CommandLine& line) const;
  // Empty for a run of one kernel.
  std::string suite_name(std::size_t kernels) const;

  std::vector<std::string> paths;
  std::string kernel, suite, captured_call;
  std::vector<std::string> include_folders, defines;
  CallFlags call;
};

}  // namespace workbench::cli
