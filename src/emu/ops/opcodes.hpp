#pragma once

// One decoder for each opcode. A uniform opcode shares that of its vector twin.

#include "emu/ops/decoder.hpp"

namespace workbench::emu {

// add.cpp
Form decode_iadd(Decoder& decoder);
Form decode_iadd3(Decoder& decoder);
Form decode_imad(Decoder& decoder);
Form decode_lea(Decoder& decoder);

// bits.cpp
Form decode_bmsk(Decoder& decoder);
Form decode_brev(Decoder& decoder);
Form decode_flo(Decoder& decoder);
Form decode_lop3(Decoder& decoder);
Form decode_popc(Decoder& decoder);
Form decode_prmt(Decoder& decoder);
Form decode_sgxt(Decoder& decoder);
Form decode_shf(Decoder& decoder);

// move.cpp
Form decode_fsel(Decoder& decoder);
Form decode_mov(Decoder& decoder);
Form decode_p2r(Decoder& decoder);
Form decode_plop3(Decoder& decoder);
Form decode_r2p(Decoder& decoder);
Form decode_sel(Decoder& decoder);
Handler move_handler();  // for an instruction that comes down to a MOV

// packed.cpp
Form decode_iabs(Decoder& decoder);
Form decode_idp(Decoder& decoder);
Form decode_imnmx(Decoder& decoder);
Form decode_vabsdiff(Decoder& decoder);
Form decode_vabsdiff4(Decoder& decoder);
Form decode_viadd(Decoder& decoder);
Form decode_viaddmnmx(Decoder& decoder);
Form decode_vimnmx(Decoder& decoder);
Form decode_vimnmx3(Decoder& decoder);

// compare.cpp
Form decode_dsetp(Decoder& decoder);
Form decode_fchk(Decoder& decoder);
Form decode_fmnmx(Decoder& decoder);
Form decode_fmnmx3(Decoder& decoder);
Form decode_fset(Decoder& decoder);
Form decode_fsetp(Decoder& decoder);
Form decode_isetp(Decoder& decoder);

// float.cpp
Form decode_dadd(Decoder& decoder);
Form decode_dfma(Decoder& decoder);
Form decode_dmul(Decoder& decoder);
Form decode_fadd(Decoder& decoder);
Form decode_fadd2(Decoder& decoder);
Form decode_ffma(Decoder& decoder);
Form decode_ffma2(Decoder& decoder);
Form decode_fhadd(Decoder& decoder);
Form decode_fhfma(Decoder& decoder);
Form decode_fmul(Decoder& decoder);
Form decode_fmul2(Decoder& decoder);

// half.cpp
Form decode_hadd2(Decoder& decoder);
Form decode_hfma2(Decoder& decoder);
Form decode_hmnmx2(Decoder& decoder);
Form decode_hmul2(Decoder& decoder);
Form decode_hset2(Decoder& decoder);
Form decode_hsetp2(Decoder& decoder);
Form decode_vhmnmx(Decoder& decoder);

// convert.cpp
Form decode_f2f(Decoder& decoder);
Form decode_f2i(Decoder& decoder);
Form decode_f2ip(Decoder& decoder);
Form decode_frnd(Decoder& decoder);
Form decode_i2f(Decoder& decoder);
Form decode_i2i(Decoder& decoder);
Form decode_i2ip(Decoder& decoder);

// pack_floats.cpp
Form decode_f2fp(Decoder& decoder);

// mufu.cpp
Form decode_mufu(Decoder& decoder);

// matrix.cpp
Form decode_bmma(Decoder& decoder);
Form decode_dmma(Decoder& decoder);
Form decode_hmma(Decoder& decoder);
Form decode_imma(Decoder& decoder);
Form decode_movm(Decoder& decoder);
Form decode_qmma(Decoder& decoder);

}  // namespace workbench::emu
