#pragma once

#include "artifact/run_files.hpp"
#include "cli/command.hpp"

// What the commands that read results have in common.
namespace workbench::cli {

// --results-dir and --suite.
void add_selection(CommandLine& line, artifact::Selection& selection);

// --producer, --toolchain, --arch, --device and --source.
void add_filters(CommandLine& line, artifact::Filter& filter);

// --limit, and the runs that are left after it.
void add_limit(CommandLine& line, std::optional<s64>& limit);
artifact::RunFiles find_latest_runs(const CommandLine& line, const artifact::Selection& selection,
                                    std::optional<s64> limit);

// The file where one is named, or else the selection's latest run.
artifact::Artifact open_run(const artifact::Selection& selection, const std::string& file);

// Calls `body`. A run stores a catalog kernel under its own name, so if `body` throws and `kernel`
// is an alias, it is called again with `kernel` replaced.
void retry_with_alias(std::string& kernel, const std::function<void()>& body);

// Writes what a command made, but never over an artifact.
void write_output(const fs::path& path, std::string_view content);

}  // namespace workbench::cli
