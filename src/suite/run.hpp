#pragma once

#include <vector>

#include "suite/job.hpp"

namespace workbench::suite {

struct Result {
  artifact::Run run;
  bool had_bad_input = false;  // in a suite, a reference failed; its kernel is SKIPPED
  std::string why_untimed;     // in bench mode, where there is no GPU
  double check_ms = 0;         // all that came after the builds

  // What a shard knows of the whole run.
  std::vector<artifact::Origin> origins;  // one for each record
  u64 items = 0;                          // the files or the kernels that were dealt out
  u64 kernels = 0;                        // another shard's file counts as one
};

// A run with no records yet.
artifact::Run start_run(const Toolchains& toolchains, const Settings& settings);

// Builds, checks and times the kernels, as the settings ask. After Ctrl-C the run is marked partial
// and holds those that had finished. Throws an Error for bad input.
Result run_kernels(const std::vector<workload::Manifest>& manifests, const Settings& settings);

// Times captured launches on a GPU with no check. Throws an Error for a damaged capture.
std::vector<artifact::Record> time_captured(const std::vector<workload::Manifest>& launches,
                                            const Settings& settings);

// Why code for that architecture will only be built, or nothing.
std::optional<std::string> why_not_run(Arch arch, const Settings& settings, Devices& devices);

// Disassembles, in few calls, all the code of these jobs that the emulator will be asked to run.
void prefetch_for_emulator(const std::vector<Job>& jobs, Devices& devices);

enum class Standing { good, failed, unchecked };

struct Conclusion {
  Standing standing = Standing::good;
  std::string why;  // where it is not plain from the verdicts
};

// With `strict`, a skipped kernel or a baseline that failed is a failure.
Conclusion conclude(const Result& result, bool strict);

}  // namespace workbench::suite
