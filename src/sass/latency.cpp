#include "sass/latency.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "sass/scoreboard.hpp"

namespace workbench::sass {
namespace {

bool is_wide_product(const Instruction& instruction) {
  return instruction.opcode == "IMAD" && instruction.has("WIDE");
}

// A product reads the upper half of a 64-bit addend late.
bool reads_late(const Handover& handover) {
  const Instruction& consumer = handover.consumer;
  if (consumer.opcode != "IMAD" || !(consumer.has("WIDE") || consumer.has("HI"))) return false;
  const auto addend =
      std::ranges::find_if_not(consumer.operands.rbegin(), consumer.operands.rend(), is_predicate);
  return addend->kind == OperandKind::vector && handover.index == addend->index + 1U;
}

bool is_upper_address(const Handover& handover) {
  return std::ranges::any_of(handover.consumer.operands, [&](const Operand& operand) {
    return operand.address.base_is_64 && handover.index == operand.address.base + 1U;
  });
}

bool is_in(Unit unit, std::initializer_list<Unit> units) {
  return std::ranges::count(units, unit) > 0;
}

bool share_a_bypass(Unit from, Unit to) {
  using enum Unit;
  const auto group = [](Unit unit) {
    return unit == multiply ? fma : is_in(unit, {vote, to_uniform}) ? alu : unit;
  };
  return group(from) == group(to);
}

u32 of_vector(const Handover& handover) {
  using enum Unit;
  const Unit from = handover.from, to = handover.to;
  // These read a register two cycles later than arithmetic does, and a matrix product's addend
  // four.
  const u32 slack = to == matrix ? 4 : to == other || reads_late(handover) ? 2 : 0;
  if (from == matrix) return (handover.producer.has("16816") ? 13 : 12) - slack;
  if (from == fp64) return 8 - slack;
  if (from == multiply && is_upper_address(handover)) return 5;
  const u32 early = is_wide_product(handover.producer) && handover.index % 2 == 0 ? 2 : 0;
  if (from == clear || is_in(to, {other, matrix, fp64})) return 6 - slack - early;
  return std::max((share_a_bypass(from, to) ? 4 : 5) - slack, early) - early;
}

u32 of_predicate(const Handover& handover) {
  using enum Unit;
  const u32 extra = handover.from == fp64 ? 1 : 0;
  if (handover.is_guard || is_in(handover.to, {vote, prompt, other})) return 13 + extra;
  return (share_a_bypass(handover.from, handover.to) && handover.to != fp64 ? 4 : 5) + extra;
}

u32 of_uniform(const Handover& handover) {
  using enum Unit;
  const u32 base = handover.from == to_uniform ? 8 : handover.from == uniform ? 4 : 0;
  if (handover.is_guard) return base == 0 ? 0 : base + 6;
  if (handover.file == RegisterFile::uniform_predicate || base == 0) return base;
  return base + (handover.to == uniform ? 0 : handover.to == other ? 4 : 2);
}

}  // namespace

Unit unit_of(const Instruction& instruction, unsigned sm) {
  using enum Unit;
  static const auto units = [] {
    const std::pair<Unit, std::string_view> families[] = {
        {alu,
         "BMSK F2FP F2IP FMNMX FMNMX3 FSEL FSET FSETP HMNMX2 HSET2 HSETP2 I2FP I2I I2IP IABS IADD "
         "IADD3 IMNMX ISETP LEA LOP3 MOV P2R PLOP3 PRMT R2P SEL SGXT SHF VABSDIFF VABSDIFF4 VHMNMX "
         "VIADDMNMX VIMNMX VIMNMX3"},
        {fma, "FADD FFMA FMUL"},
        {multiply, "IDP IMAD VIADD"},
        {half, "HADD2 HFMA2 HMUL2"},
        {fp64, "DADD DFMA DMUL DSETP"},
        {matrix, "HMMA IMMA"},
        {vote, "VOTE"},
        {clear, "CS2R"},
        {uniform,
         "UBMSK UBREV UFLO UIADD3 UIMAD UISETP ULEA ULOP3 UPLOP3 UPOPC UPRMT USEL USGXT USHF"},
        {to_uniform, "R2UR"},
        {prompt, "ULDC UMOV VOTEU"},
    };
    std::unordered_map<std::string_view, Unit> table;
    for (const auto& [unit, opcodes] : families)
      for (const std::string_view opcode : split(opcodes, ' ')) table.emplace(opcode, unit);
    return table;
  }();
  const auto found = units.find(instruction.opcode);
  if (found == units.end() || queue_of(instruction, sm) != Queue::none) return other;
  if (found->second == clear && instruction.has("32")) return alu;
  return found->second == half && instruction.has("MMA") && sm >= measured_sm ? fp64
                                                                              : found->second;
}

u32 issue_interval(Unit unit) { return unit == Unit::other || unit == Unit::fma ? 1 : 2; }

Distance least_distance(const Handover& handover, unsigned sm) {
  // Newer architectures have arithmetic that no table here knows. It may read as early as any.
  if (sm > measured_sm && handover.to == Unit::other && !handover.is_guard &&
      handover.file != RegisterFile::vector && queue_of(handover.consumer, sm) == Queue::none)
    return {handover.from == Unit::prompt ? 0U : 4U, false};
  const u32 cycles = handover.file == RegisterFile::vector      ? of_vector(handover)
                     : handover.file == RegisterFile::predicate ? of_predicate(handover)
                                                                : of_uniform(handover);
  return {cycles, sm == measured_sm};
}

}  // namespace workbench::sass
