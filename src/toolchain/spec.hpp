#pragma once

#include "toolchain/config.hpp"

namespace workbench::toolchain {

// Ours, then the user's.
Words toolchain_names(const Config& config);

// The steps that --toolchain's text stands for, in order. The last one makes a cubin.
// Throws an Error where a part is unknown or not installed.
std::vector<Step> steps_of(std::string_view spec);

// Removes the NAME=value words that the text starts with, and gives them.
Variables take_environment(std::string_view& spec);

// The one toolchain of workbench.toml that takes such a file to PTX. Throws an Error otherwise.
Step front_end_for(const Source& source, const Options& options);

// A toolchain's text, cut around the name of its last compiler.
struct Outline {
  std::string before, name, after;

  std::string at(std::string_view version) const;
};

// Throws an Error unless that compiler has versions, and the text names none.
Outline outline_of(std::string_view spec);

}  // namespace workbench::toolchain
