#pragma once

#include "base/process.hpp"
#include "toolchain/program.hpp"

namespace workbench::exec {

// What the user asked to run: sources and their arguments, or else a command.
struct Target {
  std::vector<std::string> sources, compiler_flags;
  std::vector<std::string> words;
  double build_timeout_s = 600;

  std::string name() const;
};

// A folder with our libraries for the user's process, and with the program where we build it.
class Stage {
 public:
  Stage();

  // Throws an Error where this binary was built without it.
  fs::path library(std::string_view name) const;

  // These build the sources, if there are any.
  Command on_emulator(const Target& target, Arch arch) const;
  Command on_gpu(const Target& target, Arch arch) const;

 private:
  Command command_of(const Target& target, Arch arch, bool shares_runtime) const;

  TempFolder folder_{TempFolder::Name::plain};
};

}  // namespace workbench::exec
