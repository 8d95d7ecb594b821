#pragma once

#include <optional>
#include <string_view>

#include "base/files.hpp"
#include "base/json.hpp"

namespace workbench::toolchain {

// A checkout of the open stack.
struct StackPart {
  std::string_view name;    // its folder's
  std::string_view marker;  // a path that tells it from another folder of that name
};

inline constexpr StackPart openptxas_part = {"openptxas", "sass/pipeline.py"};
inline constexpr StackPart forge_part = {"forge", "demos"};
inline constexpr StackPart opencuda_part = {"opencuda", "opencuda/__main__.py"};
inline constexpr StackPart vortex_part = {"VortexSTARK", "cuda"};

// Looks in FORGE_WORKBENCH_STACK_ROOT alone if that is set, or else in workbench.toml's stack_root
// alone. Otherwise in the current folder, beside it, and beside the checkout that built us.
std::optional<fs::path> find_checkout(const StackPart& part);

// The same, or an Error that says where it was looked for.
fs::path require_checkout(const StackPart& part);

// Throws an Error where the user named a root that does not exist. Going on without the stack
// would check another compiler than the one that was meant.
void check_stack_root();

// As many digits as are shown and stored.
inline std::string short_hash(std::string_view hash) { return std::string(hash.substr(0, 10)); }

// The short hash of HEAD, or "(unknown)".
std::string commit_of(const fs::path& checkout);

// For an artifact: each part's name and commit, or "(missing)".
Json stack_commits();

// With this flag, OpenPTXas is told each kernel's name.
inline constexpr std::string_view keep_name_flag = "--keep-name";

}  // namespace workbench::toolchain
