#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/arch.hpp"
#include "base/bytes.hpp"
#include "sass/instruction.hpp"

// Machine code to instructions, through nvdisasm. It takes 0.3 s to start, so pass many kernels at
// once. Each kernel is cached by its content, and a call that finds them all starts no program.
// Every function here may be called from many threads.
namespace workbench::sass {

// An instruction for each 16 bytes of the code, in order.
using Listing = std::vector<Instruction>;

// A listing for each piece of code. A word that nvdisasm rejects is marked `illegal`.
// Throws where nvdisasm is missing or lacks the architecture, or code ends within an instruction.
std::vector<Listing> disassemble(std::span<const ByteSpan> codes, Arch arch);

Listing disassemble(ByteSpan code, Arch arch);

// Hands each listing to `visit` with its index, on all cores, so that few are in memory at once.
void for_each_listing(std::span<const ByteSpan> codes, Arch arch,
                      const std::function<void(std::size_t, Listing)>& visit);

// Only fills the cache, so that later calls for these kernels, one at a time, are quick.
void prefetch_disassembly(std::span<const ByteSpan> codes, Arch arch);

// The same in memory and while it lives, for code that will not be met again.
class HeldListings {
 public:
  HeldListings(std::span<const ByteSpan> codes, Arch arch);
  HeldListings(const HeldListings&) = delete;
  HeldListings& operator=(const HeldListings&) = delete;
  ~HeldListings();
};

}  // namespace workbench::sass
