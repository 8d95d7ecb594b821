#pragma once

#include <string>

#include "ptx/module.hpp"

namespace workbench::ptx {

// Text that assembles to the same code as that which was parsed. Comments and layout are lost.
std::string print(const Module& module);

// With its semicolon.
std::string print(const Instruction& instruction);

}  // namespace workbench::ptx
