#pragma once

#include "cubin/elf.hpp"

// What NVIDIA's tools say of themselves in a cubin, from CUDA 12.8 on.
namespace workbench::cubin {

// Their versions and command lines, as text with NULs in it. Empty where there is no such note.
std::string_view tool_notes(const Elf& elf);

// 135 for CUDA 13.5. It is 0 before 13.0, and for other assemblers.
u32 toolkit_version(const Elf& elf);

// The target of the PTX that it was assembled from: 80 for compute_80. 0 where it does not say.
u32 virtual_sm(const Elf& elf);

}  // namespace workbench::cubin
