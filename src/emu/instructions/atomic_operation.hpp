#pragma once

#include "emu/instructions/access.hpp"

// What atomics and bulk reductions compute.
namespace workbench::emu {

enum class Operation : u8 {
  add,
  min,
  max,
  increment,
  decrement,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_and_swap,
  compare_and_store,  // gives whether it stored, instead of the old value
};

// An f32 atomic flushes subnormal numbers. The copy engine does not, nor do the narrower types.
enum class Element : u8 { integer, half, bfloat, single, twice, exact_single };

struct AtomicMode {
  AccessMode access;
  Operation operation;
  Element element;
  bool observes = false;  // its result is used
};

using Words = std::array<u32, max_access_words>;

// Not for the operations from `exchange` on.
Words combine(AtomicMode mode, const Words& old, const Words& operand);

// Takes .ADD to .CAST.
Operation decode_atomic_operation(StepDecoder& decoder);

// Checks it for races, and has it take effect now or in its block's turn.
void reduce(const Accessor& who, const Place& place, AtomicMode mode, const u8* operand);

Access::Kind access_kind(Operation operation);

}  // namespace workbench::emu
