#pragma once

#include "emu/module.hpp"

namespace workbench::emu {

inline constexpr u32 max_bank_bytes = 64 * 1024;

// Gives the module its code and its constant banks, and places the variables that it lacks.
void link(const cubin::Cubin& cubin, const cubin::Kernel& kernel, GlobalMemory& memory,
          Module& module);

// Memory that no kernel writes to.
u64 allocate_constant(GlobalMemory& memory, u64 size, std::string_view label);

}  // namespace workbench::emu
