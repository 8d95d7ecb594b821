#include "emu/ops/opcodes.hpp"

#include "sass/instruction.hpp"

namespace workbench::emu {
namespace {

using DecodeFunction = Form (*)(Decoder&);

constexpr Choice<DecodeFunction> opcodes[] = {
    {"BMMA", decode_bmma},
    {"BMSK", decode_bmsk},
    {"BREV", decode_brev},
    {"DADD", decode_dadd},
    {"DFMA", decode_dfma},
    {"DMMA", decode_dmma},
    {"DMUL", decode_dmul},
    {"DSETP", decode_dsetp},
    {"F2F", decode_f2f},
    {"F2FP", decode_f2fp},
    {"F2I", decode_f2i},
    {"F2IP", decode_f2ip},
    {"FADD", decode_fadd},
    {"FADD2", decode_fadd2},
    {"FCHK", decode_fchk},
    {"FFMA", decode_ffma},
    {"FFMA2", decode_ffma2},
    {"FHADD", decode_fhadd},
    {"FHFMA", decode_fhfma},
    {"FLO", decode_flo},
    {"FMNMX", decode_fmnmx},
    {"FMNMX3", decode_fmnmx3},
    {"FMUL", decode_fmul},
    {"FMUL2", decode_fmul2},
    {"FRND", decode_frnd},
    {"FSEL", decode_fsel},
    {"FSET", decode_fset},
    {"FSETP", decode_fsetp},
    {"HADD2", decode_hadd2},
    {"HFMA2", decode_hfma2},
    {"HMMA", decode_hmma},
    {"HMNMX2", decode_hmnmx2},
    {"HMUL2", decode_hmul2},
    {"HSET2", decode_hset2},
    {"HSETP2", decode_hsetp2},
    {"I2F", decode_i2f},
    {"I2FP", decode_i2f},
    {"I2I", decode_i2i},
    {"I2IP", decode_i2ip},
    {"IABS", decode_iabs},
    {"IADD", decode_iadd},
    {"IADD3", decode_iadd3},
    {"IDP", decode_idp},
    {"IMAD", decode_imad},
    {"IMMA", decode_imma},
    {"IMNMX", decode_imnmx},
    {"ISETP", decode_isetp},
    {"LEA", decode_lea},
    {"LOP3", decode_lop3},
    {"MOV", decode_mov},
    {"MOVM", decode_movm},
    {"MUFU", decode_mufu},
    {"P2R", decode_p2r},
    {"P2UR", decode_p2r},
    {"PLOP3", decode_plop3},
    {"POPC", decode_popc},
    {"PRMT", decode_prmt},
    {"QMMA", decode_qmma},
    {"R2P", decode_r2p},
    {"R2UP", decode_r2p},
    {"SEL", decode_sel},
    {"SGXT", decode_sgxt},
    {"SHF", decode_shf},
    {"VABSDIFF", decode_vabsdiff},
    {"VABSDIFF4", decode_vabsdiff4},
    {"VHMNMX", decode_vhmnmx},
    {"VIADD", decode_viadd},
    {"VIADDMNMX", decode_viaddmnmx},
    {"VIMNMX", decode_vimnmx},
    {"VIMNMX3", decode_vimnmx3},
};

}  // namespace

std::optional<Form> decode_arithmetic(const sass::Instruction& instruction) {
  std::string_view opcode = instruction.opcode;
  if (opcode.starts_with('U')) opcode.remove_prefix(1);
  for (const auto& [name, decode] : opcodes) {
    if (name != opcode) continue;
    Decoder decoder(instruction);
    return decode(decoder);
  }
  return std::nullopt;
}

}  // namespace workbench::emu
