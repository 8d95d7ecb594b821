#pragma once

#include "base/files.hpp"
#include "base/shard.hpp"
#include "cli/command.hpp"

namespace workbench::cli {

// --shard, --slurm and --sbatch, for a command whose work can be shared among machines.
class ShardFlags {
 public:
  void declare(CommandLine& line);
  // Call it after `parse`: it checks all three flags. Nothing without --shard.
  std::optional<Shard> shard(const CommandLine& line) const;
  bool uses_slurm() const { return tasks_.has_value(); }

  // Runs the present command line as a job array, and gives each shard's output folder, in order:
  // FOLDER/shard-I. `output_flags` are all the spellings of the flag that names that folder.
  // Throws an Error that names each task that did not exit with 0 or 1. One that exited with 2 is
  // let through if `has_result` says so of its folder.
  std::vector<fs::path> run_on_slurm(
      const CommandLine& line, const std::vector<std::string>& output_flags, const fs::path& folder,
      const std::function<bool(const fs::path&)>& has_result = {}) const;

 private:
  std::optional<std::string> shard_;
  std::optional<u32> tasks_;
  std::vector<std::string> sbatch_options_;
};

// A command line without those flags, which must each take a value.
std::vector<std::string> without_flags(const std::vector<std::string>& words,
                                       const std::vector<std::string>& flags);

}  // namespace workbench::cli
