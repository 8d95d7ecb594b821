#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cubin/cubin.hpp"
#include "ptx/module.hpp"
#include "workload/element.hpp"

// What a kernel's code says of how it is to be called. Nothing runs to find this out.
namespace workbench::infer {

// A parameter, or a field of a struct that is one.
struct Slot {
  enum class Kind { pointer, integer, real };
  // What the elements that are loaded through a pointer are used for. A later one wins.
  enum class Elements {
    data,
    lengths,        // they bound a loop, and are part of no address
    gather_index,   // in the address of a global load or atomic
    shared_index,   // in an address in shared, local or constant memory
    offsets,        // they start or bound a loop whose counter is in an address, as in CSR
    scatter_index,  // in the address of a plain global store
  };
  enum class Atomic {
    none,
    raising,   // add, inc, max, or, xor, exch, cas: the buffer should start as zeros
    lowering,  // min, and, dec
  };

  u32 parameter = 0;
  u32 offset = 0;    // in the parameter
  std::string name;  // as in the source, where it can be found; else "argument 2", "argument 0+8"
  Kind kind = Kind::integer;
  workload::Type type = workload::Type::u32;  // its own, or that of the elements it points at
  bool is_type_certain = false;               // declared, or plain from what is computed with it
  bool is_used = true;                        // false only where it surely has no effect

  // Of a pointer.
  bool is_read = false, is_written = false;  // an atomic does both
  Atomic atomic = Atomic::none;
  Elements elements = Elements::data;

  // The constants with which it is itself compared for equality, as bits: 0 for an optional
  // pointer or a flag, or the cases of a switch.
  std::vector<u64> tested_values;
  // Of an integer: the slot by which it is itself divided, as a width is by a number of heads.
  std::optional<std::size_t> divisor;
  // Of an integer named NAME_len, as compilers name the second half of a span: the pointer's slot.
  std::optional<std::size_t> length_of;
};

using Axes = std::array<bool, 3>;

struct Signature {
  std::vector<Slot> slots;  // by parameter, then by offset. A struct has those that are read
  std::vector<u32> parameter_sizes;
  std::vector<bool> is_struct;  // for each parameter
  // The special registers that it, or any function that it calls, reads to some effect.
  Axes thread_axes{};      // %tid; %laneid counts as x
  Axes block_axes{};       // %ctaid
  Axes block_size_axes{};  // %ntid
  Axes grid_size_axes{};   // %nctaid
  bool has_dynamic_shared = false;
  bool needs_whole_warps = false;  // it shuffles, votes or multiplies matrices
  bool is_order_dependent = true;  // it has float atomics, exchanges or locks, or there is no PTX
};

// What is known of a kernel besides its cubin. Either may be missing.
struct KernelSource {
  const ptx::Module* ptx = nullptr;
  std::string_view cuda;  // the text of a .cu file, for the parameters' names
};

// From the data flow in the PTX and the C++ types in a mangled name. Without PTX, from the
// disassembly where nvdisasm is found; an 8-byte parameter of no known use is then a pointer.
Signature find_signature(const cubin::Cubin& cubin, const cubin::Kernel& kernel,
                         const KernelSource& source);

}  // namespace workbench::infer
