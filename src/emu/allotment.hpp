#pragma once

#include "base/bytes.hpp"

// What a multiprocessor has for a block, on every architecture that is emulated.
namespace workbench::emu {

inline constexpr u32 register_file = 65536;
// For each block, beside what its kernel asks for.
inline constexpr u32 reserved_shared_bytes = 1024;

// To each thread of a kernel that uses so many.
constexpr u32 allotted_registers(u32 used) { return (used + 7) / 8 * 8; }

}  // namespace workbench::emu
