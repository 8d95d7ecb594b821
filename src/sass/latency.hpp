#pragma once

#include "sass/registers.hpp"

// How many cycles must pass between an instruction of fixed latency and one that reads its result.
// Nothing in the hardware waits for that: only the stall counts between them protect it.
//
// The figures for sm_90 were measured (bench/gpu/stall_distances.cpp). Other architectures get the
// same, lowered wherever ptxas's own code for them comes closer.
namespace workbench::sass {

inline constexpr unsigned measured_sm = 90;

// The part of the multiprocessor that an instruction runs in, as far as timing tells them apart.
enum class Unit : u8 {
  other,     // control, and all of variable latency
  alu,       // integer sums, logic, comparisons and moves
  fma,       // f32 arithmetic
  multiply,  // integer products, which use half of that unit
  half,
  fp64,  // and HFMA2.MMA
  matrix,
  vote,
  clear,    // CS2R
  uniform,  // arithmetic on uniform registers
  to_uniform,
  prompt,  // ULDC, UMOV and VOTEU, whose results are there almost at once
};

Unit unit_of(const Instruction& instruction, unsigned sm);

// How soon a unit takes another instruction. The hardware does wait for this.
u32 issue_interval(Unit unit);

// One register on its way from one instruction to another.
struct Handover {
  const Instruction &producer, &consumer;
  Unit from, to;
  RegisterFile file;
  unsigned index;
  bool is_guard;
};

struct Distance {
  u32 cycles = 0;
  bool is_measured = false;
};

Distance least_distance(const Handover& handover, unsigned sm);

// No handover needs more.
inline constexpr u32 longest_distance = 15;

// A wait that comes sooner after the instruction that sets its barrier finds the barrier clear.
inline constexpr u32 barrier_set_cycles = 2;

}  // namespace workbench::sass
