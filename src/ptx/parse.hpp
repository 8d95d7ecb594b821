#pragma once

#include <string_view>

#include "ptx/module.hpp"

namespace workbench::ptx {

// Never fails: the assembler says what is valid. What is not understood becomes a Verbatim
// statement or item, or an operand of kind `expression`. So do brackets nested more than
// `max_operand_depth` deep within an operand; scopes may nest to any depth.
Module parse(std::string_view text, std::string_view file);

// The values of an initializer, in order and without its braces.
std::vector<Operand> parse_initializer(std::string_view text);

inline constexpr int max_operand_depth = 4;

}  // namespace workbench::ptx
