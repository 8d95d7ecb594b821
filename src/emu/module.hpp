#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cubin/cubin.hpp"
#include "device/device.hpp"
#include "emu/architecture.hpp"
#include "emu/device_names.hpp"
#include "sass/disassembly.hpp"

// What the driver does for a kernel: it places the module's variables, and fills constant banks.
namespace workbench::emu {

using ConstantBanks = std::array<Bytes, 32>;

// The stack grows down from here, in local memory.
inline constexpr u32 stack_top = 0xff'fc00;

// Where a module's variables are, which its kernels may share.
struct Variables {
  std::map<u32, u64> addresses;  // of the global ones that have been placed, by their symbols
  u64 constants = 0;             // of the users' constant bank
};

// Gives the address of that many zero bytes for a variable, or for the bank where it is null.
using PlaceVariable = std::function<u64(const cubin::Symbol* symbol, u64 size)>;

// Places them all, for a whole program, and gives them their first values.
Variables place_variables(const cubin::Cubin& cubin, GlobalMemory& memory,
                          const PlaceVariable& place);

struct Module {
  const Architecture* architecture = nullptr;
  ConstantBanks banks;  // bank 0 lacks the launch's own data
  u32 parameter_base = 0;
  Variables variables;
  bool is_of_program = false;  // a whole one, whose global memory may never have been written

  // The kernel, then each function that it can reach and that has a section of its own.
  Bytes code;
  // The function with index i has the address `system_window:16i`.
  std::vector<std::string> system_functions;
  // The offsets of the instructions that a linker still has to complete.
  std::vector<u64> unlinked_code;

  std::optional<device::Dim3> cluster;  // where the cubin fixes it
  bool syncs_grid = false;
  u64 parameter_copy = 0;  // the address of bank 0 in global memory, for pointers to parameters

  u32 registers = 0;
  u32 allotted_registers = 0;  // to each thread when it starts
  u32 stack_bytes = 0;
  u32 fixed_local_bytes = 0;  // at address 0, where ptxas has disabled the ABI and uses no stack
  u32 reserved_shared_bytes = 0;  // at the start of shared memory, and not the kernel's to use
  u64 static_shared_end = 0;      // dynamic shared memory follows
  u32 scratch_bytes = 0;          // after that, where the architecture reserves them there
};

// `shared` is for a kernel of a whole program. Any other gets variables of its own.
Module load_module(const cubin::Cubin& cubin, const cubin::Kernel& kernel, GlobalMemory& memory,
                   const Variables* shared);

// Completes the module, once its code has been disassembled.
void fit_to_code(const cubin::Kernel& kernel, const sass::Listing& listing, Module& module,
                 GlobalMemory& memory);

bool reads_constant(const sass::Listing& listing, u32 offset_in_bank_0);

// Bank 0 starts with the driver's own data, of which we know a few fields.
bool is_known_constant(const Module& module, u32 bank, u64 offset, u32 size);

std::optional<device::Dim3> cluster_shape_of(const Module& module, const device::Launch& launch);
// What counts against the architecture's limit, which is more than the kernel may use.
u64 shared_bytes_needed(const Module& module, u32 dynamic_bytes);
u64 shared_end_of(const Module& module, const device::Launch& launch);
ConstantBanks banks_for_launch(const Module& module, const device::Launch& launch,
                               GlobalMemory& memory);

}  // namespace workbench::emu
