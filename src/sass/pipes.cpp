#include "sass/pipes.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "sass/latency.hpp"

namespace workbench::sass {
namespace {

bool is_one_of(std::string_view opcode, std::string_view opcodes) {
  return std::ranges::count(split(opcodes, ' '), opcode) > 0;
}

// ptxas loads constants and widens halves with arithmetic on zero.
bool only_moves(const Instruction& instruction) {
  const std::string& text = instruction.text;
  return is_one_of(instruction.opcode, "HADD2 HFMA2") && text.find(", -RZ") == text.find(',');
}

// Of a modifier such as "64x128x16", or "16816" and "884", whose rows and columns run together.
u64 volume_of_shape(std::string_view shape) {
  if (!contains(shape, "x")) {
    const bool is_tall = shape.starts_with("168");
    if (!is_tall && !shape.starts_with("88")) return 0;
    return (is_tall ? 16 : 8) * u64{8} * parse_unsigned(shape.substr(is_tall ? 3 : 2)).value_or(0);
  }
  u64 volume = 1;
  for (const std::string_view side : split(shape, 'x')) volume *= parse_unsigned(side).value_or(0);
  return volume;
}

}  // namespace

std::string_view pipe_of(const Instruction& instruction, unsigned sm) {
  const std::string& opcode = instruction.opcode;
  if (opcode.ends_with("MMA")) return "tensor";
  if (only_moves(instruction)) return "other";
  switch (unit_of(instruction, sm)) {
    case Unit::alu:
    case Unit::vote:
    case Unit::clear: return "alu";
    case Unit::fma:
    case Unit::multiply: return "fma";
    case Unit::half: return "fp16";
    case Unit::fp64: return opcode.starts_with('H') ? "fp16" : "fp64";
    case Unit::uniform:
    case Unit::to_uniform:
    case Unit::prompt: return "uniform";
    case Unit::matrix:
    case Unit::other: break;
  }
  if (is_one_of(opcode, "DADD DFMA DMUL DSETP")) return "fp64";
  if (is_one_of(opcode, "FADD2 FFMA2 FMUL2")) return "fma";
  if (is_one_of(opcode, "MUFU F2F F2I I2F FRND FCHK POPC FLO BREV")) return "special";
  if (is_one_of(opcode, "BRA BRX BRXU JMP JMX CALL RET EXIT BSSY BSYNC BREAK BAR WARPSYNC YIELD"))
    return "control";
  if (opcode == "REDUX") return "other";
  for (const std::string_view stem : {"LD", "ST", "ATOM", "RED", "SHFL", "UTMA", "UBLK", "SYNCS"})
    if (opcode.starts_with(stem)) return "memory";
  return opcode.starts_with('U') ? "uniform" : "other";
}

u32 flops_of(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (is_one_of(opcode, "HMMA DMMA QMMA HGMMA QGMMA")) {
    const u32 lanes = opcode.ends_with("GMMA") ? 128 : 32;
    for (const std::string& modifier : instruction.modifiers)
      if (const u64 volume = volume_of_shape(modifier)) return 2 * volume / lanes;
    return 0;
  }
  if (only_moves(instruction)) return 0;
  // It also writes a lone product, or a lone sum, as a fused one.
  if (opcode == "HFMA2" &&
      (contains(instruction.text, ", -RZ") || contains(instruction.text, ", 1, 1,")))
    return 2;
  static const std::unordered_map<std::string_view, u32> flops = {
      {"FADD", 1},  {"FMUL", 1},  {"FFMA", 2},  {"DADD", 1},  {"DMUL", 1},  {"DFMA", 2},
      {"HADD2", 2}, {"HMUL2", 2}, {"HFMA2", 4}, {"FADD2", 2}, {"FMUL2", 2}, {"FFMA2", 4}};
  const auto found = flops.find(opcode);
  return found == flops.end() ? 0 : found->second;
}

}  // namespace workbench::sass
