#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cubin/cubin.hpp"
#include "sass/disassembly.hpp"

// Finds, without running a kernel, the faults that a GPU would hide or show only now and then.
// The rules are those of scoreboard.hpp and latency.hpp, applied along every path.
namespace workbench::sass {

enum class HazardKind : u8 {
  read_before_wait,     // a result is read before its barrier was waited for
  result_overwritten,   // a register is written while an earlier result is on its way to it
  source_overwritten,   // a register is written before an earlier instruction has read it
  short_stall,          // a result of fixed latency is read too few cycles after it was issued
  undeclared_register,  // beyond the count that the cubin declares
  illegal_instruction,
};

std::string_view hazard_name(HazardKind kind);

struct Place {
  u32 offset = 0;
  std::string text;
};

struct Hazard {
  HazardKind kind = HazardKind::read_before_wait;
  Place place;                 // the instruction that comes too early, or is at fault itself
  std::optional<Place> cause;  // the one that it did not wait for
  std::string register_name;   // empty for an illegal instruction
  std::string message;
};

struct Findings {
  std::vector<Hazard> hazards;  // by offset
  // What the check could not see through, such as "the registers of TEX". A kernel is proven to
  // keep the rules only where this is empty too.
  std::vector<std::string> gaps;
};

// A warp that raises its own count with USETMAXREG may use more than the kernel starts with.
u32 register_limit(const Listing& listing, const cubin::Kernel& kernel);

Findings find_hazards(const Listing& listing, const cubin::Kernel& kernel, unsigned sm);

}  // namespace workbench::sass
