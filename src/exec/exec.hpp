#pragma once

#include "exec/session.hpp"
#include "exec/user_program.hpp"

// Whole CUDA programs, with their kernels on the emulator.
namespace workbench::exec {

// Of the launches and the calls, however the program ended.
enum class Standing { found, unchecked, clean };

struct Outcome {
  artifact::Run run;
  Standing standing = Standing::clean;
  ProcessResult ending;
  bool was_stopped = false;  // since the witness had all that it wanted
};

// Throws an Error where the program cannot be built or started. After Ctrl-C the run is marked
// partial. `witness` may be null.
Outcome run_program(const Target& target, const Settings& settings, Witness* witness);

}  // namespace workbench::exec
