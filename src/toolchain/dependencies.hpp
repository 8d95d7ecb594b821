#pragma once

#include "toolchain/step.hpp"

// The files and variables that decide a build, besides its source.
namespace workbench::toolchain {

// A file, or all that is in a folder but for hidden files and Python's caches.
std::string hash_tree(const fs::path& path);

// All that could be a path in the words. Knowing each compiler's options would miss the next one.
std::vector<fs::path> possible_paths(const Words& words);

// The files that the words name, as in `--options-file FILE`, and those that such a file names.
std::string hash_named_files(const Words& words);

// The environment variables that are set and that `wanted` takes, by name.
Variables variables_where(const std::function<bool(std::string_view name)>& wanted);
Variables variables_named(std::span<const std::string_view> names);

std::string hash_variables(const Variables& variables);

}  // namespace workbench::toolchain
