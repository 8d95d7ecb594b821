#pragma once

#include <functional>

#include "artifact/read.hpp"

// What the names of the files in a results folder tell: the time, and the suite or the kernel.
namespace workbench::artifact {

inline constexpr std::string_view run_extension = ".json";
inline constexpr std::string_view first_run_hint =
    "make a first run with `workbench run --suite all --compare 'ptxas -O0'`, or name another "
    "folder with --results-dir";

// Without hidden files and stress summaries.
void for_each_json_file(const fs::path& folder, const std::function<void(std::string_view)>& visit);

// What follows the time in a run's file name, such as "suite_all". Empty for any other file.
std::string_view label_of(std::string_view file);

// A folder of kernels is a suite named after it.
std::string suite_label(const std::string& suite);

// Moves the runs of a suite, or else of a kernel or Forge target of that name, out of `files`.
std::vector<std::string> take_runs_of(std::vector<std::string>& files, const std::string& suite);

// Whether the folder holds any run, or a run of this suite or kernel.
bool has_runs(const fs::path& folder, const std::string& suite = "");

}  // namespace workbench::artifact
