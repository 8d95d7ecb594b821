#include "sass/registers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "sass/widths.hpp"

namespace workbench::sass {
namespace {

// Which of the leading operands are results.
enum class Results : u8 {
  none,
  first,
  first_two,
  all_but_last,
  one_value,       // a register, with the predicates on either side: IADD3 R0, P0, P1, ...
  two_values,      // two registers, after any predicate
  before_address,  // LDG R0, [...]; a store has none
};

struct Signature {
  Results results;
  WidthRule width;
  bool complete = true;  // false where operands may be wider than the rule says
};

struct Family {
  Signature signature;
  std::string_view opcodes;
};

constexpr Family families[] = {
    {{Results::one_value, single_width},
     "B2R BMOV BMSK BREV CREDUX ELECT F2FP F2IP FADD FFMA FHADD FHFMA FLO FMNMX FMNMX3 FMUL FSEL "
     "FSET FSWZADD HADD2 HFMA2 HMNMX2 HMUL2 HSET2 I2FP I2I I2IP IABS IDP LEA LOP3 MOVM MUFU P2R "
     "POPC PRMT R2UR REDUX S2R S2UR SGXT SHF SHFL VABSDIFF VABSDIFF4 VHMNMX VIADD VIADDMNMX VIMNMX "
     "VIMNMX3"},
    {{Results::one_value, sized_width}, "FRND IADD IADD3 IMNMX LDC LDCU MOV SEL"},
    {{Results::one_value, sized_source_width}, "MATCH"},
    {{Results::one_value, pair_width}, "DADD DFMA DMUL LEPC"},
    {{Results::one_value, imad_width}, "IMAD"},
    {{Results::one_value, cs2r_width}, "CS2R CS2UR"},
    {{Results::one_value, packed_f32_width}, "FADD2 FFMA2 FMUL2"},
    {{Results::one_value, f2f_width}, "F2F"},
    {{Results::one_value, f2i_width}, "F2I"},
    {{Results::one_value, i2f_width}, "I2F"},
    {{Results::one_value, mma_width}, "BMMA DMMA HMMA IMMA OMMA QMMA"},
    {{Results::first, single_width}, "FCHK R2P R2UP RPCMOV USETMAXREG"},
    {{Results::first_two, sized_width}, "FSETP HSETP2 ISETP PLOP3"},
    {{Results::first_two, pair_width}, "DSETP"},
    {{Results::all_but_last, single_width}, "VOTE VOTEU"},
    {{Results::before_address, sized_width},
     "ARRIVES ATOM ATOMG ATOMS CCTL CCTLL LD LDG LDGSTS LDL LDS RED REDAS REDG ST STAS STG STL "
     "STS"},
    {{Results::before_address, single_width}, "QSPC"},
    {{Results::before_address, matrix_access_width}, "LDSM STSM"},
    {{Results::none, pair_width}, "BRX BRXU CALL JMX JMXU RET"},
    {{Results::none, single_width},
     "ACQBULK BAR BPT BRA BREAK BSSY BSYNC CGAERRBAR DEPBAR ENDCOLLECTIVE ERRBAR EXIT FENCE JMP "
     "KILL LDGDEPBAR MEMBAR NANOSLEEP NOP PMTRIG PREEXIT UCGABAR_ARV UCGABAR_WAIT UTMACMDFLUSH "
     "WARPSYNC YIELD"},
    {{Results::two_values, texture_width, false}, "TEX TLD TLD4 TXD"},
    {{Results::before_address, single_width, false}, "SUATOM SULD SURED SUST"},
    {{Results::before_address, barrier_object_width}, "SYNCS"},
    {{Results::none, single_width},
     "UBLKCP UBLKPF UBLKRED UTMACCTL UTMALDG UTMAPF UTMAREDG UTMASTG WARPGROUP"},
    {{Results::first, warpgroup_width}, "BGMMA HGMMA IGMMA QGMMA"},
    {{Results::first, single_width, false}, "LDTM"},
    {{Results::none, single_width, false}, "STTM"},
};

// UIADD3 is IADD3 on uniform registers, and so on.
const Signature* find_signature(std::string_view opcode) {
  static const auto signatures = [] {
    std::unordered_map<std::string_view, Signature> table;
    for (auto [signature, opcodes] : families) {
      while (!opcodes.empty()) {
        const auto name = opcodes.substr(0, opcodes.find(' '));
        table.emplace(name, signature);
        opcodes.remove_prefix(std::min(name.size() + 1, opcodes.size()));
      }
    }
    return table;
  }();
  auto found = signatures.find(opcode);
  if (found == signatures.end() && opcode.starts_with('U'))
    found = signatures.find(opcode.substr(1));
  return found == signatures.end() ? nullptr : &found->second;
}

std::size_t count_results(const std::vector<Operand>& operands, Results results) {
  const auto index = [&](auto position) {
    return static_cast<std::size_t>(position - operands.begin());
  };
  switch (results) {
    case Results::none: return 0;
    case Results::first: return 1;
    case Results::first_two: return 2;
    case Results::all_but_last: return operands.empty() ? 0 : operands.size() - 1;
    case Results::before_address:
      return index(std::ranges::find(operands, OperandKind::memory, &Operand::kind));
    case Results::one_value:
    case Results::two_values: break;
  }
  const auto value = std::ranges::find_if_not(operands, is_predicate);
  if (value == operands.end()) return operands.size();
  if (results == Results::two_values) return index(value) + 2;
  // ELECT P0, UR4, PT and B2R.RESULT RZ, P0: predicates stand on one side or the other, not both.
  if (value != operands.begin()) return index(value) + 1;
  return index(std::find_if_not(value + 1, operands.end(), is_predicate));
}

void add(std::vector<RegisterRange>& ranges, RegisterFile file, u8 first, unsigned count = 1) {
  const bool holds_values = file == RegisterFile::vector || file == RegisterFile::uniform;
  if (first == (holds_values ? zero_register : true_predicate)) return;
  ranges.push_back({file, first, static_cast<u16>(count)});
}

// ".E" makes addresses 64 bits wide, whether or not the text says ".64". The exception is the
// first operand of LDGSTS, which is in shared memory.
void add_address(RegisterUse& use, const Instruction& instruction, const Operand& operand) {
  const Address& address = operand.address;
  const bool is_shared = instruction.opcode == "LDGSTS" && &operand == instruction.operands.data();
  const bool wide = operand.kind == OperandKind::memory && instruction.has("E") && !is_shared;
  if (address.descriptor) add(use.reads, RegisterFile::uniform, *address.descriptor, 2);
  add(use.reads, RegisterFile::vector, address.base,
      address.base_is_64 || (wide && !address.base_is_u32) ? 2 : 1);
  add(use.reads, RegisterFile::uniform, address.uniform,
      wide ? 2 : uniform_address_width(instruction, &operand - instruction.operands.data()));
}

// P2R and R2P end in a mask of the predicates that they move. One in a register may name any.
void add_predicate_file(std::vector<RegisterRange>& ranges, const Instruction& instruction,
                        const Operand& operand) {
  const Operand& mask = instruction.operands.back();
  const auto file =
      operand.text == "PR" ? RegisterFile::predicate : RegisterFile::uniform_predicate;
  for (u8 index = 0; index < true_predicate; ++index) {
    const bool moved =
        mask.kind != OperandKind::integer || ((static_cast<u64>(mask.value) >> index) & 1U) != 0;
    if (moved) add(ranges, file, index);
  }
}

// Whether the operand was understood.
bool add_operand(RegisterUse& use, const Instruction& instruction, Slot slot, WidthRule rule) {
  auto& ranges = slot.is_result ? use.writes : use.reads;
  const Operand& operand = slot.operand;
  switch (operand.kind) {
    case OperandKind::vector:
    case OperandKind::uniform: {
      const unsigned width = rule(instruction, slot);
      const bool is_vector = operand.kind == OperandKind::vector;
      add(ranges, is_vector ? RegisterFile::vector : RegisterFile::uniform, operand.index,
          std::max(width, 1U));
      return width > 0;
    }
    case OperandKind::predicate: add(ranges, RegisterFile::predicate, operand.index); return true;
    case OperandKind::uniform_predicate:
      add(ranges, RegisterFile::uniform_predicate, operand.index);
      return true;
    case OperandKind::predicate_file: add_predicate_file(ranges, instruction, operand); return true;
    case OperandKind::matrices: {
      const bool has_a = &operand == &instruction.operands[1];
      if (operand.index != zero_register)
        add(ranges, RegisterFile::uniform, operand.index + (has_a ? 0 : 2), has_a ? 4 : 2);
      return true;
    }
    case OperandKind::constant:
    case OperandKind::memory: add_address(use, instruction, operand); return true;
    default: return operand.kind != OperandKind::unknown;
  }
}

}  // namespace

RegisterUse register_use(const Instruction& instruction) {
  const Signature* signature = find_signature(instruction.opcode);
  if (signature == nullptr) return {.known = false};

  RegisterUse use{.known = signature->complete};
  const Guard& guard = instruction.guard;
  add(use.reads, guard.uniform ? RegisterFile::uniform_predicate : RegisterFile::predicate,
      guard.index);
  const std::size_t results = count_results(instruction.operands, signature->results);
  unsigned result_number = 0;
  unsigned source_number = 0;
  for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
    const Operand& operand = instruction.operands[i];
    unsigned& number = i < results ? result_number : source_number;
    if (!add_operand(use, instruction, {i < results, number, operand}, signature->width)) {
      use.known = false;
    }
    if (!is_predicate(operand) && operand.kind != OperandKind::memory) ++number;
  }
  return use;
}

std::string_view register_prefix(RegisterFile file) {
  constexpr std::array<std::string_view, 4> prefixes{"R", "UR", "P", "UP"};
  return prefixes.at(static_cast<std::size_t>(file));
}

std::string register_name(RegisterFile file, unsigned index) {
  return fmt::format("{}{}", register_prefix(file), index);
}

}  // namespace workbench::sass
