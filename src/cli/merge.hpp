#pragma once

#include "base/files.hpp"
#include "cli/command.hpp"

namespace workbench::cli {

// Merges the shards of a run, given as files or folders. Then it prints the run, stores its
// artifact and gives the exit code, as `run` would have.
int merge_runs(const std::vector<fs::path>& paths, const std::string& results_folder,
               Format format);

}  // namespace workbench::cli
