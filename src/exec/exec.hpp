#pragma once

#include "exec/session.hpp"
#include "exec/user_program.hpp"

// Whole CUDA programs, with their kernels on the emulator.
namespace workbench::exec {

struct Outcome {
  artifact::Run run;
  ProcessResult ending;
  bool was_stopped = false;  // since the witness had all that it wanted
  bool ends_badly = false;   // the last record is of that, which is no finding
};

enum class Standing { found, unchecked, clean };
Standing standing_of(const Outcome& outcome);

// Throws an Error where the program cannot be built or started. After Ctrl-C the run is marked
// partial. `witness` may be null.
Outcome run_program(const Target& target, const Settings& settings, Witness* witness);

}  // namespace workbench::exec
