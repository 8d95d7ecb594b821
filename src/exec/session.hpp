#pragma once

#include "exec/ledger.hpp"
#include "exec/snapshot.hpp"

namespace workbench::exec {

struct Settings {
  std::string toolchain;  // empty to run the program's own machine code
  std::optional<Arch> arch;
  // Patterns of the kernels whose races and never-written values are only notes.
  std::vector<std::string> allowed;
  double launch_timeout_s = 60;
  double idle_timeout_s = 600;  // for a command that makes no CUDA call
  double build_timeout_s = 600;
};

// What all the processes of one command share.
struct Session {
  const Settings& settings;
  const toolchain::Toolchain& toolchain;
  Witness* witness = nullptr;
  Ledger ledger;
};

}  // namespace workbench::exec
