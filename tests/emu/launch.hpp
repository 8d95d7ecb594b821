#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "emu/device.hpp"
#include "sass/instruction.hpp"
#include "support/support.hpp"

// Runs a few lines of PTX on the emulator, through the real ptxas.
namespace workbench::test {

// The body finds these set: `t`, its index in the block; `i`, in the grid; `out` and `in`, the
// addresses of the two buffers' element i; and `tile`, the address of 1024 bytes of shared memory.
// It may use the u32 registers a to d, the u64 x and y, and the predicates p and q.
struct Snippet {
  std::string body;
  u32 block = 32, grid = 1;
  std::string arch = "sm_90", level = "-O3";
  std::string declarations;  // before the kernel
  double timeout_s = 300;
  std::optional<emu::Trace> trace;
  // May change the word of each instruction, as a faulty assembler would.
  std::function<void(const sass::Instruction&, sass::Word&)> patch;
  std::optional<device::Dim3> cluster;
  bool is_watched = false;  // with every check on, and `in` promised not to change
};

// `in` holds 100 + i, and `out` starts as zeros. Both have one element for each thread.
struct Launched {
  std::vector<u32> out;
  std::string printed;
  std::optional<device::Fault::Kind> fault;
  std::string reason;
  device::Remarks remarks;
};

// The cubin, whose kernel is `snippet`.
Bytes assemble(const Snippet& snippet);

Launched launch(const Snippet& snippet);

// The values of `element(i)`.
std::vector<u32> table(u32 count, const std::function<u32(u32)>& element);

}  // namespace workbench::test
