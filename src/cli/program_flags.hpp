#pragma once

#include "cli/command.hpp"
#include "exec/exec.hpp"

namespace workbench::cli {

// The flags of the commands that run a user's program.
struct ProgramFlags {
  void declare(CommandLine& line);
  // After `parse`.
  exec::Target target(const CommandLine& line) const;
  exec::Settings settings(const CommandLine& line) const;

  std::vector<std::string> sources, words, include_folders, defines, libraries, compiler_flags,
      allowed;
  std::string toolchain, arch;
  std::optional<double> timeout_s, build_timeout_s;
};

// 1 on a finding, 2 where not all was checked, and else the program's.
int exit_code_of(const exec::Outcome& outcome);

// From here on our own output goes to standard error, as the other stream is the program's.
void leave_output_to_program();

}  // namespace workbench::cli
