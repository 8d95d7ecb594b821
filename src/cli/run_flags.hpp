#pragma once

#include "cli/command.hpp"
#include "suite/run.hpp"
#include "workload/overrides.hpp"

namespace workbench::cli {

// How a kernel is called, and how closely its floats must match.
struct CallFlags {
  void declare(CommandLine& line);
  // `baseline` is the manifest of --baseline, which needs a single candidate.
  void apply_to(std::span<workload::Manifest> manifests, const CommandLine& line,
                workload::Manifest* baseline = nullptr) const;
  void apply_to(workload::Manifest& manifest, const CommandLine& line) const {
    apply_to({&manifest, 1}, line);
  }

  workload::Overrides given;
};

// The flags of every command that builds kernels, runs them and stores the result.
struct RunFlags {
  void declare(CommandLine& line);
  // Only those that shape a verdict, for a command that times and stores nothing.
  void declare_check(CommandLine& line);
  // After `parse`. The toolchain is `default_toolchain` unless one was named.
  suite::Settings settings(const CommandLine& line, const std::string& default_toolchain) const;

  std::string toolchain, compare, mode = "correct", device = "auto", arch;
  std::string results_folder = "results";
  u64 seed = 1;
  u32 repeat = 1;
  std::optional<double> timeout_s, build_timeout_s;
  bool cold = false, strict = false;
  bool explain = false;  // a command that counts declares it
};

// Where outputs and code are written.
struct SaveFlags {
  void declare(CommandLine& line);
  // Makes the folders.
  void apply_to(suite::Settings& settings, const CommandLine& line) const;

  std::string outputs, code;
};

// Prints the run, stores its artifact and gives the exit code.
int finish_run(suite::Result& result, const CommandLine& line, const RunFlags& flags, Format format,
               void (*print)(const artifact::Run&));

// The same, for a run that has its command.
int publish_run(const suite::Result& result, const RunFlags& flags, Format format,
                void (*print)(const artifact::Run&));

// Says on standard error what the verdicts do not, and gives the exit code.
int exit_code_of(const suite::Result& result, bool strict);
int exit_code_of(const suite::Conclusion& conclusion);

}  // namespace workbench::cli
