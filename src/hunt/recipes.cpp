#include "hunt/recipes.hpp"

namespace workbench::hunt {
namespace {

using enum Recipe::Reach;

// A 16-bit result that may overflow goes through a pair, as PTX lets a machine keep its upper bits.
#define NARROWED "; mov.b32 %t0, {%w0, %w0}; mov.b32 {<S>, %w1}, %t0"
#define ORDERED "<eq|ne|lt|le|gt|ge>"
#define ANY_ORDER "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"
#define ROUNDED "<rn|rn|rz|rm|rp>"
#define WHOLE "<rni|rzi|rmi|rpi>"
#define IN_LOCAL "and.b32 %t0, <r>, 12; cvt.u64.u32 %u0, %t0; add.u64 %u0, %u0, %private; "

// clang-format off
constexpr Recipe all[] = {
    // Integers of 32 bits.
    {"add.<u|s>32 <R>, <r>, <i>", registers, 6},
    {"sub.<u|s>32 <R>, <i>, <i>", registers, 6},
    {"<add|sub>.sat.s32 <R>, <i>, <i>", registers, 2},
    {"neg.s32 <R>, <r>", registers, 3},
    {"abs.s32 <R>, <r>", registers, 3},
    {"<min|max>.s32 <R>, <r>, <i>", registers, 3},
    {"<min|max>.u32 <R>, <r>, <i>", registers, 3},
    {"<min|max>.relu.s32 <R>, <r>, <i>"},
    {"mul.lo.<u|s>32 <R>, <r>, <i>", registers, 2},
    {"mul.hi.<u|s>32 <R>, <r>, <i>", registers, 2},
    {"mad.lo.<u|s>32 <R>, <r>, <i>, <i>", registers, 2},
    {"mad.hi.<u|s|sat.s>32 <R>, <r>, <i>, <i>"},
    {"mul24.<lo|hi>.<u|s>32 <R>, <r>, <i>"},
    {"mad24.<lo.u|lo.s|hi.u|hi.s|hi.sat.s>32 <R>, <r>, <i>, <i>"},
    {"sad.<u|s>32 <R>, <i>, <i>, <i>"},
    {"or.b32 %t0, <i>, <1|2|16|256>; <div|rem>.u32 <R>, <r>, %t0"},
    {"<div.s|div.u|rem.u>32 <R>, <r>, <1|2|3|4|7|10|16|641|65536|2147483647>"},
    {"mov.u32 <R>, <k>", registers, 2},

    // Bits.
    {"and.b32 <R>, <r>, <i>", registers, 4},
    {"or.b32 <R>, <r>, <i>", registers, 3},
    {"xor.b32 <R>, <r>, <i>", registers, 3},
    {"not.b32 <R>, <r>", registers, 3},
    {"cnot.b32 <R>, <r>"},
    {"lop3.b32 <R>, <i>, <i>, <i>, <0..255>", registers, 2},
    {"shl.b32 <R>, <i>, <0..33>", registers, 3},
    {"shr.<u|s>32 <R>, <r>, <0..33>", registers, 3},
    {"<shl.b|shr.u|shr.s>32 <R>, <i>, <r>"},
    {"and.b32 %t0, <r>, <7|31|63>; <shl.b|shr.u|shr.s>32 <R>, <i>, %t0"},
    {"shf.<l|r>.<wrap|clamp>.b32 <R>, <i>, <i>, <0..33>", registers, 2},
    {"shf.<l|r>.<wrap|clamp>.b32 <R>, <i>, <i>, <r>"},
    {"mov.u32 %t0, <r>; shf.<l|r>.wrap.b32 <R>, %t0, %t0, <i>"},
    {"prmt.b32 <R>, <i>, <i>, <0..65535>", registers, 2},
    {"prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> <R>, <i>, <i>, <i>"},
    {"bfe.<u|s>32 <R>, <r>, <0..33>, <0..33>", registers, 2},
    {"and.b32 %t0, <r>, <31|63|255>; bfe.<u|s>32 <R>, <i>, <%t0|0|8|31>, <%t0|1|8|32>"},
    {"bfi.b32 <R>, <i>, <i>, <0..33>, <0..33>", registers, 2},
    {"and.b32 %t0, <r>, <31|63|255>; bfi.b32 <R>, <i>, <i>, <%t0|0|8|31>, <%t0|1|8|32>"},
    {"<popc|clz|brev>.b32 <R>, <r>"},
    {"bfind<|.shiftamt>.<u|s>32 <R>, <r>"},
    {"bmsk.<clamp|wrap>.b32 <R>, <i>, <i>"},
    {"szext.<clamp|wrap>.<u|s>32 <R>, <i>, <0..33>"},
    {"szext.<clamp|wrap>.<u|s>32 <R>, <i>, <r>"},
    {"cvt.<u32.u8|s32.s8|u32.u16|s32.s16> <R>, <r>", registers, 2},
    {"cvt.sat.<u8.s32|s8.s32|u16.s32|s16.s32|u32.s32|s32.u32|u8.u32|s16.u32> <R>, <r>"},

    // Carries.
    {"add.cc.u32 <R>, <r>, <i>; addc.u32 <R>, <i>, <i>", registers, 2},
    {"sub.cc.u32 <R>, <i>, <i>; subc.u32 <R>, <i>, <i>", registers, 2},
    {"add.cc.u32 <R>, <r>, <i>; addc.cc.u32 <R>, <i>, <i>; addc.u32 <R>, <i>, <i>"},
    {"sub.cc.u32 <R>, <r>, <i>; subc.cc.u32 <R>, <i>, <i>; subc.u32 <R>, <i>, <i>"},
    {"mad.<lo|hi>.cc.<u|s>32 <R>, <r>, <i>, <i>; madc.<lo|hi>.<u|s>32 <R>, <r>, <i>, <i>"},
    {"add.cc.u64 <L>, <l>, <j>; addc.u64 <L>, <j>, <j>"},
    {"sub.cc.u64 <L>, <j>, <j>; subc.u64 <L>, <j>, <j>"},

    // Predicates.
    {"setp." ORDERED ".<u|s>32 <P>, <r>, <i>", registers, 2},
    {"setp." ORDERED ".<and|or|xor>.<u|s>32 <P>, <r>, <i>, <|!><p>"},
    {"setp." ORDERED ".<u|s>32 <P>, <r>, <i>; selp.b32 <R>, <i>, <i>, <p>", registers, 4},
    {"selp.b32 <R>, <i>, <i>, <p>", registers, 2},
    {"<and|or|xor>.pred <P>, <p>, <p>"},
    {"not.pred <P>, <p>"},
    {"set." ORDERED ".u32.<u|s>32 <R>, <r>, <i>"},
    {"slct.u32.s32 <R>, <i>, <i>, <r>"},

    // 64 bits.
    {"<add|sub>.<u|s>64 <L>, <j>, <j>", registers, 3},
    {"<neg|abs>.s64 <L>, <l>"},
    {"<min|max>.<u|s>64 <L>, <l>, <j>"},
    {"mul.<lo|hi>.<u|s>64 <L>, <l>, <j>"},
    {"mad.lo.<u|s>64 <L>, <l>, <j>, <j>"},
    {"mul.wide.<u|s>32 <L>, <r>, <i>", registers, 2},
    {"mad.wide.<u|s>32 <L>, <r>, <i>, <j>"},
    {"<and|or|xor>.b64 <L>, <l>, <j>", registers, 2},
    {"<not|brev>.b64 <L>, <l>"},
    {"<shl.b|shr.u|shr.s>64 <L>, <l>, <0..65>", registers, 2},
    {"and.b32 %t0, <r>, <31|63|127>; <shl.b|shr.u|shr.s>64 <L>, <j>, %t0"},
    {"bfe.<u|s>64 <L>, <l>, <0..65>, <0..65>"},
    {"bfi.b64 <L>, <j>, <j>, <0..65>, <0..65>"},
    {"<popc.b|clz.b|bfind.u|bfind.s>64 <R>, <l>"},
    {"<div.s|div.u|rem.u>64 <L>, <l>, <2|3|10|4096|4294967296>"},
    {"setp." ORDERED ".<u|s>64 <P>, <l>, <j>; selp.b64 <L>, <j>, <j>, <p>", registers, 2},
    {"cvt.<u64.u32|s64.s32> <L>, <r>", registers, 2},
    {"cvt.<u32.u64|sat.u32.u64|sat.s32.s64|sat.u32.s64> <R>, <l>"},
    {"mov.b64 <L>, {<r>, <r>}", registers, 2},
    {"mov.b64 {%t0, %t1}, <l>; mov.u32 <R>, %t<0|1>", registers, 2},

    // 16 bits, and packed integers.
    {"cvt.u16.u32 <S>, <r>"},
    {"cvt.<u32.u16|s32.s16> <R>, <s>"},
    {"mov.b32 <R>, {<s>, <s>}"},
    {"<add|sub|mul.lo>.<u|s>16 %w0, <s>, <n>" NARROWED},
    {"<min.u|min.s|max.u|max.s|and.b|or.b|xor.b|mul.hi.u|mul.hi.s>16 <S>, <s>, <n>"},
    {"shl.b16 %w0, <s>, <0..17>" NARROWED},
    {"shr.<u|s>16 <S>, <s>, <0..17>"},
    {"mul.wide.<u|s>16 <R>, <s>, <n>"},
    {"setp." ORDERED ".<u|s>16 <P>, <s>, <n>; selp.b16 <S>, <n>, <n>, <p>"},
    {"<add|min|max>.<u|s>16x2 <R>, <r>, <r>"},
    {"<min|max>.relu.s16x2 <R>, <r>, <r>"},
    {"dp4a.<u|s>32.<u|s>32 <R>, <i>, <i>, <i>"},
    {"dp2a.<lo|hi>.<u|s>32.<u|s>32 <R>, <i>, <i>, <i>"},
    {"cvt.pack.sat.<u|s>16.s32 <R>, <r>, <r>"},
    {"cvt.pack.sat.<u|s>8.s32.b32 <R>, <r>, <r>, <r>"},
    {"v<add|sub|absdiff|min|max><2|4>.u32.u32.u32<|.sat|.add> <R>, <r>, <r>, <r>"},

    // Floats, each with its rounding, so that nothing may be fused.
    {"<add|sub>." ROUNDED "<||.ftz><|||.sat>.f32 <F>, <g>, <g>", registers, 2},
    {"mul." ROUNDED "<||.ftz><|||.sat>.f32 <F>, <f>, <g>", registers, 2},
    {"fma." ROUNDED "<||.ftz><|||.sat>.f32 <F>, <f>, <g>, <g>", registers, 2},
    {"<min|max><||.ftz><||.NaN>.f32 <F>, <f>, <g>", registers, 2},
    {"<neg|abs><||.ftz>.f32 <F>, <f>", registers, 2},
    {"<rcp|sqrt>." ROUNDED ".f32 <F>, <f>"},
    {"div." ROUNDED ".f32 <F>, <g>, <g>"},
    {"setp." ANY_ORDER "<||.ftz>.f32 <P>, <f>, <g>; selp.f32 <F>, <g>, <g>, <p>", registers, 2},
    {"set." ANY_ORDER ".f32.f32 <F>, <f>, <g>"},
    {"slct.u32.f32 <R>, <i>, <i>, <f>"},
    {"testp.<finite|infinite|number|notanumber|subnormal>.f32 <P>, <f>"},
    {"cvt." ROUNDED "<|||.sat>.f32.<u|s>32 <F>, <r>", registers, 2},
    {"cvt." ROUNDED ".f32.<u|s>64 <F>, <l>"},
    {"cvt." WHOLE "<||.ftz>.<u32|s32|s32|u16|s16|u8|s8>.f32 <R>, <f>", registers, 2},
    {"cvt.<rni|rzi|rmi|rpi|sat|ftz>.f32.f32 <F>, <f>"},
    {"mov.b32 <F>, <r>"},
    {"<add|sub|mul>." ROUNDED ".f64 <D>, <d>, <d>"},
    {"fma." ROUNDED ".f64 <D>, <d>, <d>, <d>"},
    {"<min|max>.f64 <D>, <d>, <d>"},
    {"<neg|abs>.f64 <D>, <d>"},
    {"setp." ANY_ORDER ".f64 <P>, <d>, <d>; selp.f64 <D>, <d>, <d>, <p>"},
    {"cvt.f64.f32 <D>, <f>; cvt." ROUNDED ".f32.f64 <F>, <d>"},
    {"cvt." ROUNDED ".f64.<u|s>64 <D>, <l>"},
    {"max.f64 %e, <d>, 0dC3F0000000000000; cvt." WHOLE ".<u|s>64.f64 <L>, %e"},
    {"<add|sub|mul>.rn<||.ftz><||.sat>.f16x2 <H>, <h>, <h>"},
    {"fma.rn<||.ftz><|.sat|.relu>.f16x2 <H>, <h>, <h>, <h>"},
    {"<min|max><||.NaN>.f16x2 <H>, <h>, <h>"},
    {"<neg|abs>.f16x2 <H>, <h>"},
    {"set." ANY_ORDER ".u32.f16x2 <R>, <h>, <h>"},
    {"cvt.<rn|rz><||.relu>.f16x2.f32 <H>, <f>, <f>"},
    {"mov.b32 {%w0, %w1}, <h>; cvt.f32.f16 <F>, %w<0|1>"},
    {"cvt.<rn|rz>.bf16.f32 %w0, <f>; fma.rn.bf16 %w0, %w0, %w0, %w0; cvt.f32.bf16 <F>, %w0"},

    // Memory. %own is the thread's part of `slots`, and %private its local array.
    {"ld.global<|.nc>.<u32|s16|u16|s8|u8> <R>, [%in+<0|4|8|12>]", memory},
    {"and.b32 %t0, <r>, 28; cvt.u64.u32 %u0, %t0; add.u64 %u0, %u0, %in; ld<|.global>.u32 <R>, [%u0]", memory},
    {"ld.global.v2.u32 {%t0, %t1}, [%in+<0|8|16>]; <add|sub>.u32 <R>, %t0, %t1", memory},
    {"and.b32 %t0, <r>, 28; cvt.u64.u32 %u0, %t0; mov.u64 %u1, table; add.u64 %u0, %u0, %u1; "
     "ld.const.<u32|s16|u8> <R>, [%u0]", memory},
    {IN_LOCAL "st.local.<u32|u16|u8> [%u0], <r>; ld.local.<u32|s16|u8> <R>, [%private+<0|4|8|12>]", memory},
    {IN_LOCAL "cvta.local.u64 %u0, %u0; ld.u32 %t1, [%u0]; st.u32 [%u0], <r>; mov.u32 <R>, %t1", memory},
    {"st.shared.<u32|u16|u8> [%own+<0|4>], <r>; ld.shared.<u32|s16|u16|s8> <R>, [%own+<0|4>]", memory},
    {"st.shared.u64 [%own], <l>; ld.shared.<u32|s16> <R>, [%own+<0|4>]", memory},
    {"atom.shared.<add.u|min.s|max.u|inc.u|dec.u|and.b|or.b|xor.b|exch.b>32 <R>, [%own], <i>", memory},
    {"atom.shared.cas.b32 <R>, [%own], <i>, <i>", memory},
    {"red.global.add.u32 [%sums], <i>", memory},
    {"red.global.<min.s32 [%sums+4]|max.u32 [%sums+8]|xor.b32 [%sums+12]|or.b32 [%sums+16]>, <i>", memory},
    {"red.global.add.u64 [%sums+24], <j>", memory},

    // Across threads.
    {"shfl.sync.<down|bfly|idx>.b32 <R>, <r>, <i>, <31|31|4127|7199>, -1", others},
    {"shfl.sync.up.b32 <R>|<P>, <r>, <i>, <0|0|4096>, -1", others},
    {"vote.sync.<all|any|uni>.pred <P>, <|!><p>, -1", others},
    {"vote.sync.ballot.b32 <R>, <|!><p>, -1", others},
    {"match.any.sync.b32 <R>, <r>, -1", others},
    {"redux.sync.<add.u|min.s|max.u|and.b|or.b|xor.b>32 <R>, <r>, -1", others},
    {"bar.red.popc.u32 <R>, 0, <|!><p>", others},
    {"bar.red.<and|or>.pred <P>, 0, <|!><p>", others},
    {"st.shared.u32 [%own], <r>; bar.sync 0; and.b32 %t0, <r>, 504; mov.u32 %t1, slots; "
     "add.u32 %t0, %t0, %t1; ld.shared.u32 <R>, [%t0]; bar.sync 0", others},
};
// clang-format on

}  // namespace

std::span<const Recipe> recipes() { return all; }

}  // namespace workbench::hunt
