#include "sass/widths.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>

#include "base/text.hpp"

namespace workbench::sass {
namespace {

bool has_any(const Instruction& instruction, std::initializer_list<std::string_view> modifiers) {
  return std::ranges::any_of(modifiers, [&](auto modifier) { return instruction.has(modifier); });
}

unsigned pair_if(bool wide) { return wide ? 2 : 1; }

bool has_64_bit_integer(const Instruction& instruction) {
  return has_any(instruction, {"U64", "S64"});
}

// D (m by n) = A (m by k) times B (k by n) plus C, each spread evenly over a warp.
struct MmaShape {
  std::string_view name;
  unsigned m;
  unsigned n;
  unsigned k;
};

constexpr std::array<MmaShape, 16> mma_shapes{{
    {"884", 8, 8, 4},
    {"8x8x4", 8, 8, 4},
    {"8816", 8, 8, 16},
    {"8832", 8, 8, 32},
    {"8864", 8, 8, 64},
    {"88128", 8, 8, 128},
    {"1684", 16, 8, 4},
    {"16x8x4", 16, 8, 4},
    {"1688", 16, 8, 8},
    {"16x8x8", 16, 8, 8},
    {"16816", 16, 8, 16},
    {"16x8x16", 16, 8, 16},
    {"16832", 16, 8, 32},
    {"16864", 16, 8, 64},
    {"168128", 16, 8, 128},
    {"168256", 16, 8, 256},
}};

unsigned mma_input_bits(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (opcode == "DMMA") return 64;
  if (opcode == "HMMA") return instruction.has("TF32") ? 32 : 16;
  if (opcode == "BMMA") return 1;
  return opcode == "OMMA" || has_any(instruction, {"S4", "U4"}) ? 4 : 8;
}

unsigned mma_accumulator_bits(const Instruction& instruction) {
  if (instruction.opcode == "DMMA") return 64;
  return instruction.has("F16") && !instruction.has("F32") ? 16 : 32;
}

}  // namespace

unsigned single_width(const Instruction& /*instruction*/, Slot /*slot*/) { return 1; }

unsigned pair_width(const Instruction& /*instruction*/, Slot /*slot*/) { return 2; }

unsigned sized_width(const Instruction& instruction, Slot slot) {
  // A 256-bit access names two groups of four, the upper first, and may end in a mask of the words.
  if (instruction.has("256") && slot.is_result &&
      instruction.operands.back().kind == OperandKind::integer)
    return std::max(
        std::popcount(
            static_cast<u64>(instruction.operands.back().value) >> (slot.number == 0 ? 4 : 0) & 15),
        1);
  if (has_any(instruction, {"128", "256", "F32x4", "F16x8", "BF16x8"})) return 4;
  return pair_if(has_any(instruction, {"64", "U64", "S64", "F64", "F32x2", "F16x4", "BF16x4"}));
}

unsigned sized_source_width(const Instruction& instruction, Slot slot) {
  return slot.is_result ? 1 : sized_width(instruction, slot);
}

unsigned imad_width(const Instruction& instruction, Slot slot) {
  if (slot.is_result) return pair_if(instruction.has("WIDE"));
  return pair_if(slot.number == 2 && has_any(instruction, {"WIDE", "HI"}));
}

unsigned cs2r_width(const Instruction& instruction, Slot /*slot*/) {
  return pair_if(!instruction.has("32"));
}

unsigned packed_f32_width(const Instruction& /*instruction*/, Slot slot) {
  return pair_if(slot.is_result || slot.operand.suffix.starts_with("F32x2"));
}

// The result's type comes first, then the source's.
unsigned f2f_width(const Instruction& instruction, Slot slot) {
  std::vector<std::string_view> types;
  for (const std::string& modifier : instruction.modifiers) {
    if (modifier.ends_with("F16") || modifier == "F32" || modifier == "F64") {
      types.emplace_back(modifier);
    }
  }
  return types.size() == 2 ? pair_if(types[slot.is_result ? 0 : 1] == "F64") : 0;
}

unsigned f2i_width(const Instruction& instruction, Slot slot) {
  return pair_if(slot.is_result ? has_64_bit_integer(instruction) : instruction.has("F64"));
}

unsigned i2f_width(const Instruction& instruction, Slot slot) {
  return pair_if(slot.is_result ? instruction.has("F64") : has_64_bit_integer(instruction));
}

// LDSM and STSM move one 8 by 8 matrix a register.
unsigned matrix_access_width(const Instruction& instruction, Slot /*slot*/) {
  const unsigned per_matrix = pair_if(instruction.has("MT1616"));
  return per_matrix * (instruction.has("4") ? 4 : pair_if(instruction.has("2")));
}

unsigned mma_width(const Instruction& instruction, Slot slot) {
  constexpr unsigned bits_per_register = 32 * 32;
  const auto* shape = std::ranges::find_if(
      mma_shapes, [&](const MmaShape& candidate) { return instruction.has(candidate.name); });
  if (shape == mma_shapes.end()) return 0;
  // Volta's form works in steps, each on pairs.
  if (instruction.opcode == "HMMA" && shape->name == "884") return 2;
  if (slot.is_result || slot.number == 2) {
    return shape->m * shape->n * mma_accumulator_bits(instruction) / bits_per_register;
  }
  if (slot.number > 2) return 1;  // sparsity metadata, scale factors
  const unsigned stored_rows = instruction.has("SP") ? shape->m / 2 : shape->m;
  const unsigned elements = shape->k * (slot.number == 0 ? stored_rows : shape->n);
  return elements * mma_input_bits(instruction) / bits_per_register;
}

WarpgroupShape warpgroup_shape(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers)
    if (const auto parts = split(modifier, 'x'); parts.size() == 3 && parts[0] == "64")
      return {modifier, static_cast<unsigned>(parse_unsigned(parts[1]).value_or(0)),
              static_cast<unsigned>(parse_unsigned(parts[2]).value_or(0))};
  return {};
}

unsigned warpgroup_width(const Instruction& instruction, Slot slot) {
  if (instruction.has("SP")) return 0;
  if (!slot.is_result && slot.number == 0) return 4;  // A, where it is in registers
  return warpgroup_shape(instruction).columns * mma_accumulator_bits(instruction) / 64;
}

unsigned barrier_object_width(const Instruction& instruction, Slot slot) {
  return pair_if(slot.is_result || instruction.has("EXCH"));
}

unsigned tensor_rank(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers)
    if (modifier.size() == 2 && modifier[0] >= '1' && modifier[0] <= '5' && modifier[1] == 'D')
      return modifier[0] - '0';
  return 0;
}

unsigned uniform_address_width(const Instruction& instruction, std::size_t position) {
  const std::string& opcode = instruction.opcode;
  if (opcode.starts_with("UBLK"))
    return pair_if(position == 0 || (instruction.has("G") && instruction.modifiers[0] != "G"));
  if (!opcode.starts_with("UTMA")) return 1;
  if (position > 0 || opcode == "UTMACCTL") return 2;
  return tensor_rank(instruction) + (opcode == "UTMALDG" ? 2 : opcode == "UTMAPF" ? 0 : 1);
}

// The last operand masks the four channels. The second result takes two of them, the first the
// rest.
unsigned texture_width(const Instruction& instruction, Slot slot) {
  if (!slot.is_result || instruction.has("F16")) return 1;
  const Operand& mask = instruction.operands.back();
  const int channels =
      mask.kind == OperandKind::integer ? std::popcount(static_cast<u64>(mask.value)) : 4;
  return pair_if(channels >= (slot.number == 0 ? 4 : 2));
}

}  // namespace workbench::sass
