#pragma once

#include "artifact/read.hpp"
#include "artifact/run_labels.hpp"

// Finds runs in a results folder. There is no index: a file's name gives its time and its suite.
namespace workbench::artifact {

// An empty field lets every run through.
struct Filter {
  std::string producer, toolchain, arch, device, source;
};

struct Selection {
  std::string folder = "results";
  std::string suite;   // or the name of a kernel that was run alone
  std::string kernel;  // read its records only
  bool all_runs = false;
  Filter filter;
};

// The runs that a selection names.
struct RunFiles {
  Selection selection;
  std::vector<std::string> files;   // names, oldest first; never empty
  std::vector<std::string> strays;  // JSON files that are not named like a run
  bool is_one_suite = false;        // or else whatever the folder holds
  std::size_t left_out = 0;         // runs of other suites and kernels

  fs::path path_of(const std::string& file) const { return fs::path(selection.folder) / file; }
};

// The run with only the entries that answer to the name, or whole where that is empty.
Artifact read_kernel(const fs::path& path, const std::string& name);

// The runs of the suite that is asked for. By default those of `all`; but the others where there is
// none, or where only they hold the kernel. Throws, saying how to make a run, if there are none.
RunFiles find_runs(const Selection& selection);

// In all of these, a file that cannot be read is an Error if it is the newest, and else a warning.
// Runs that the filter refuses are passed over.

// Stops when `visit` returns false. `pick` replaces the selection's kernel.
void visit_newest_first(const RunFiles& stored, const std::function<bool(Artifact&)>& visit,
                        const Pick& pick = {});

// Reads on all cores, a few files at a time, and visits in order.
void visit_oldest_first(const RunFiles& stored, const std::function<void(Artifact&)>& visit);

// Throws if the filter leaves none.
Artifact latest_run(const RunFiles& stored);
Artifact latest_run(const Selection& selection);

// The run before it: of the same suite or kernel, if there is one.
std::optional<Artifact> previous_run(RunFiles stored, const Artifact& latest);

void keep_latest(RunFiles& stored, std::size_t count);

// Names each stray file that is no artifact.
void warn_of_strays(const RunFiles& stored);

[[noreturn]] void fail_no_match(const RunFiles& stored);

}  // namespace workbench::artifact
