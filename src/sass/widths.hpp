#pragma once

#include "sass/instruction.hpp"

// How many consecutive registers an operand stands for, by family of opcodes.
namespace workbench::sass {

// A register operand's place among an instruction's results or its sources.
// Predicates and addresses are not counted; immediates and constants are.
struct Slot {
  bool is_result = false;
  unsigned number = 0;
  const Operand& operand;
};

// Each rule gives 0 for a form that it does not know.
using WidthRule = unsigned (*)(const Instruction&, Slot);

unsigned single_width(const Instruction& instruction, Slot slot);
unsigned pair_width(const Instruction& instruction, Slot slot);
// IADD.64, ISETP.U64, LDG.128, ATOMG.F64: a modifier sizes every operand.
unsigned sized_width(const Instruction& instruction, Slot slot);
// MATCH.U64: a modifier sizes the sources alone.
unsigned sized_source_width(const Instruction& instruction, Slot slot);
unsigned imad_width(const Instruction& instruction, Slot slot);
unsigned cs2r_width(const Instruction& instruction, Slot slot);
unsigned packed_f32_width(const Instruction& instruction, Slot slot);
unsigned f2f_width(const Instruction& instruction, Slot slot);
unsigned f2i_width(const Instruction& instruction, Slot slot);
unsigned i2f_width(const Instruction& instruction, Slot slot);
unsigned matrix_access_width(const Instruction& instruction, Slot slot);
unsigned mma_width(const Instruction& instruction, Slot slot);
unsigned warpgroup_width(const Instruction& instruction, Slot slot);
unsigned barrier_object_width(const Instruction& instruction, Slot slot);
unsigned texture_width(const Instruction& instruction, Slot slot);

// How many uniform registers the address in that position stands for. A bulk copy keeps its
// barrier and its coordinates after its shared address.
unsigned uniform_address_width(const Instruction& instruction, std::size_t position);

// The n and k of "64x128x16", or zeros.
struct WarpgroupShape {
  std::string_view name;
  unsigned columns = 0, depth = 0;
};
WarpgroupShape warpgroup_shape(const Instruction& instruction);

// The 2 of ".2D", or 0.
unsigned tensor_rank(const Instruction& instruction);

}  // namespace workbench::sass
