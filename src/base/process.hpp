#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/interrupt.hpp"

namespace workbench {

struct Command {
  std::vector<std::string> arguments;    // the program first, as a path or a name on PATH
  std::vector<std::string> environment;  // NAME=value, on top of ours
  fs::path folder;                       // ours where empty
  double timeout_s = 120;                // for run_process
  // It reads our standard input. Where that is a terminal, it then stays in our process group.
  bool shares_input = false;
};

struct ProcessResult {
  int exit_code = -1;
  int signal = 0;  // the one that ended it, if any
  bool timed_out = false;
  std::string out, err;  // each cut at 2 GiB
  double elapsed_s = 0;

  bool ok() const { return exit_code == 0; }
  // "exited with 3", "crashed (Segmentation fault)" or "did not finish in 5 s".
  std::string ending() const;
};

// Starts a program in a process group of its own, and gives its number. `descriptors` become its 1,
// 2, 3 and so on; its standard input is empty. Throws an Error if it cannot be started.
int spawn(const Command& command, const std::vector<int>& descriptors);

// A program started so, whose group is killed with this object.
class Child {
 public:
  Child(const Command& command, const std::vector<int>& descriptors);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(); }

  bool has_ended() const;
  // Kills what is left of the group, and returns how the program ended.
  ProcessResult end();

 private:
  DeferInterrupts deferral_;
  int pid_ = -1;
  ProcessResult result_;
};

// Runs a program to its end. No shell is involved. Throws Interrupted on Ctrl-C.
ProcessResult run_process(const Command& command);

// The program that a name or a path stands for, if it can be executed.
std::optional<fs::path> find_program(std::string_view name);
// The same, with `folders` in place of PATH.
std::optional<fs::path> find_program(std::string_view name, std::string_view folders);

}  // namespace workbench
