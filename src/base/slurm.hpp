#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

// Runs one of our own commands as a Slurm job array, with a task for each shard.
namespace workbench::slurm {

struct Array {
  u32 count = 0;
  // A task runs COMMAND --shard I/N OUTPUT_FLAG FOLDER/shard-I ARGUMENTS..., in our present folder.
  std::string command, output_flag;
  fs::path folder;
  std::vector<std::string> arguments;
  std::vector<std::string> sbatch_options;
};

struct Task {
  fs::path folder, log;
  std::string state;             // the last that Slurm gave, such as CANCELLED; or empty
  std::optional<int> exit_code;  // absent where the command did not reach its end

  // By Slurm: cancelled, out of time or memory, or on a node that failed.
  bool was_stopped() const;
};

// Submits the array and waits for all its tasks. Throws an Error where Slurm is missing or refuses
// it. On Ctrl-C it cancels the array, and throws Interrupted.
std::vector<Task> run_array(const Array& array);

}  // namespace workbench::slurm
