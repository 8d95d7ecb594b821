#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "base/arch.hpp"
#include "base/bytes.hpp"
#include "cubin/attributes.hpp"
#include "cubin/elf.hpp"

namespace workbench::cubin {

using Shape = std::array<u32, 3>;  // x, y, z

struct Parameter {
  u32 offset = 0;  // from Kernel::parameter_base
  u32 size = 0;
};

// The section that holds the first contents of `c[bank][...]`.
struct ConstantBank {
  u32 bank = 0;
  u32 section = 0;
};

inline constexpr u32 unknown_stack = 0xffffffff;

struct Kernel {
  std::string_view name;  // mangled
  ByteSpan code;          // all of `.text.NAME`: subroutines and padding too
  u32 section = 0;
  u32 symbol = 0;

  u32 regs = 0;  // declared, as `ptxas -v` prints it
  u32 barriers = 0;
  u64 shared_bytes = 0;  // static; from sm_90 on, ptxas includes 1024 reserved bytes
  u64 local_bytes = 0;
  u32 frame_bytes = 0;     // its own stack frame, spills included
  u32 stack_bytes = 0;     // with its callees'; just the frame where recursion hides that
  u32 declared_stack = 0;  // as the cubin has it: 0 before linking, or `unknown_stack`

  std::vector<Parameter> parameters;  // in the order declared
  u32 parameter_base = 0;             // in bank 0
  u32 parameter_bytes = 0;

  std::optional<Shape> required_block;  // .reqntid
  std::optional<Shape> max_threads;     // .maxntid: only the product is a limit
  std::optional<Shape> cluster;         // .reqnctapercluster

  std::vector<ConstantBank> constant_banks;  // its own: bank 0, and often 2
  std::vector<IndirectBranch> indirect_branches;
  std::vector<u32> spills;  // the offsets of the instructions that ptxas marks so
};

// Views the bytes and the file name that it was parsed from, so they must outlive it.
struct Cubin {
  Arch arch;
  std::vector<Kernel> kernels;
  std::vector<Kernel> functions;  // device functions with a section of their own (-rdc, -G)
  std::vector<ConstantBank> constant_banks;  // for all kernels: 3 is __constant__, 4 addresses

  // Module globals are the symbols in `.nv.global` (zeroed) and `.nv.global.init`.
  std::vector<u32> variable_sections;  // those of the two that are not empty
  Elf elf;
  std::vector<Symbol> symbols;
  u64 serial = 0;  // tells it from any other that this process has parsed
};

bool is_cubin(ByteSpan bytes);

// Throws an Error with the file, the offset and the cause.
Cubin parse_cubin(ByteReader source);

// By its mangled name; null where there is none.
const Kernel* kernel_with_symbol(const Cubin& cubin, std::string_view name);

// The first steps of `parse_cubin`, for questions that need no kernels.
Elf parse_cubin_elf(ByteReader source);
// Only the command line that ptxas notes in a cubin tells a family target (`sm_120f`).
Arch read_arch(const Elf& elf);

// Instructions, padding included. Before sm_70 every fourth word schedules, and is not counted.
std::size_t sass_total(const Cubin& cubin, const Kernel& kernel);
std::size_t sass_non_nop(const Cubin& cubin, const Kernel& kernel);

// In bytes, as `ptxas -v` counts them.
struct Spills {
  u32 stores = 0, loads = 0;
};
// Nothing for a kernel with a stack frame, where the assembler does not mark its spills.
std::optional<Spills> count_spills(const Cubin& cubin, const Kernel& kernel);

// Equal for kernels with the same constant banks and initialised globals, relocations included.
u64 constant_data_hash(const Cubin& cubin, const Kernel& kernel);

// Equal for kernels with the same code and constant data. Their names play no part.
u64 kernel_hash(const Cubin& cubin, const Kernel& kernel);

}  // namespace workbench::cubin
