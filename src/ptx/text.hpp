#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arch.hpp"

// For handing PTX from one compiler to another. These need only the lexer, and the edits leave
// every line in its place, so that an assembler's messages still fit the user's file.
namespace workbench::ptx {

// The highest that its .target lines name. compute_90 counts as sm_90.
std::optional<Arch> target_of(std::string_view text);

// The kernels' names, each once.
std::vector<std::string> entries_of(std::string_view text);

std::string with_target(std::string_view text, Arch arch);
std::string with_version(std::string_view text, std::string_view version);

// ptxas refuses anything but ASCII, even in a comment.
std::string with_ascii_comments(std::string_view text);

}  // namespace workbench::ptx
