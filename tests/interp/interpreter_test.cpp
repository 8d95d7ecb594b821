#include "interp/interpreter.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/random.hpp"
#include "interp/range.hpp"
#include "ptx/parse.hpp"
#include "support/support.hpp"

namespace workbench::interp {
namespace {

// What the first thread leaves in %r0: its bits in hex, then why they are open, or else the fault.
std::string result_of(std::string_view code, u32 threads = 1) {
  const ptx::Module module = ptx::parse(
      fmt::format(".entry k(.param .u64 out) {{ .reg .b32 %r<4>; .reg .b64 %d<3>; .reg .b16 %h<2>;"
                  ".reg .pred %p; .shared .align 8 .b8 s[256]; .local .align 4 .b8 l[8];"
                  "ld.param.u64 %d0, [out]; mov.u32 %r3, %tid.x; {};"
                  "setp.eq.u32 %p, %r3, 0; @%p st.global.u32 [%d0], %r0; }}",
                  code),
      "k.ptx");
  Interpreter interpreter(module);
  try {
    const device::Buffer out = interpreter.allocate(8, device::Guard::checked, "out");
    device::Launch launch{interpreter.load("k"), {}, {threads}};
    append_value(launch.parameters, out.address);
    interpreter.run({&launch, 1}, 10);
    std::string text = fmt::format("{:x}", ByteReader{"", interpreter.read(out)}.read<u32>(0));
    for (const auto& [word, value] : interpreter.loose_words())
      text += fmt::format(", {}", describe(value.why));
    return interpreter.doubt() ? fmt::format("in doubt by {}", describe(interpreter.doubt()->why))
                               : text;
  } catch (const device::Fault& fault) {
    return fault.what();
  }
}

TEST(Interpreter, FixedResultsAreThoseOfTheIsa) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"shr.s32 %r0, -8, 99", "ffffffff"},
      {"shl.b32 %r0, 1, 32", "0"},
      {"shf.l.clamp.b32 %r0, 0x12345678, 1, 40", "12345678"},
      {"mul.hi.s32 %r0, -2, 3", "ffffffff"},
      {"mul24.hi.s32 %r0, 0x800000, 0x10000", "ff800000"},
      {"sub.sat.s32 %r0, 0, 0x80000000", "7fffffff"},
      {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0", "4"},
      {"bfe.s32 %r0, 0x80000000, 40, 1", "ffffffff"},
      {"prmt.b32 %r0, 0x80, 0x7f, 0x4c80", "7f00ff80"},
      {"szext.wrap.s32 %r0, 0x80, 40", "ffffff80"},
      {"cvt.sat.u8.s32 %r0, -5", "0"},
      {"add.rz.f32 %r0, 0f3F800000, 0fB3000000", "3f7fffff"},
      {"add.rm.f32 %r0, 0f3F800000, 0fBF800000", "80000000"},
      {"min.f32 %r0, 0f00000000, 0f80000000", "80000000"},
      {"max.f32 %r0, 0f7FC00000, 0f40000000", "40000000"},
      {"cvt.rzi.s32.f32 %r0, 0f7FC00000", "0"},
      {"cvt.rn.f16x2.f32 %r0, 0f477FF000, 0f33000001", "7c000001"},
      {"cvt.rz.f32.u64 %r0, 0xffffffffffffffff", "5f7fffff"},
      {"mov.u64 %d1, l; cvta.local.u64 %d2, %d1; st.u32 [%d2+4], 0x1280; ld.local.s8 %r0, [l+4]",
       "ffffff80"},
      // What is open does not matter here.
      {"and.b32 %r0, %r1, 0", "0"},
      {"mov.u32 %r1, s; add.u32 %r2, %r1, 12; sub.u32 %r0, %r2, %r1", "c"},
      {"mov.b16 %h0, 7; mov.b32 %r1, {%h1, %h0}; shr.u32 %r0, %r1, 16", "7"},
      {"ex2.approx.f32 %r1, 0f3FC00000; cvt.rzi.u32.f32 %r0, %r1", "2"},
      {"mul.rn.f32 %r1, 0f3EAAAAAB, 0f40400000; sub.f32 %r0, %r1, 0f3F800000", "0"},
  };
  for (const auto& [code, expected] : rows) EXPECT_EQ(result_of(code), expected) << code;
}

TEST(Interpreter, SaysWhatIsOpenUndefinedOrBeyondIt) {
  const std::tuple<std::string_view, u32, std::string_view> rows[] = {
      {"mov.u32 %r0, %r1", 1, "never written"},
      {"addc.u32 %r0, 1, 1", 1, "never written"},
      {"ld.shared.u32 %r0, [s]", 1, "never written"},
      {"div.u32 %r0, 1, %r3", 1, "division by zero"},
      {"rem.s32 %r0, -7, 2", 1, "ffffffff, the sign of a remainder"},
      {"bfe.u32 %r0, 1, 256, 1", 1, "outside its instruction's range"},
      {"neg.s16 %h0, 0x8000; cvt.s32.s16 %r0, %h0", 1, "ffff8000, a 16-bit overflow"},
      {"neg.f32 %r0, 0f7FC00000", 1, "the bits of a NaN"},
      {"selp.f32 %r0, 0f7FC00001, 0f00000000, 1", 1, "the bits of a NaN"},
      {"mul.f32 %r1, 0f3EAAAAAB, 0f40400000; sub.f32 %r0, %r1, 0f3F800000", 1,
       "0, how an approximate"},
      {"ex2.approx.f32 %r1, 0f40000000; cvt.rzi.u32.f32 %r0, %r1", 1, "4, how an approximate"},
      {"mov.u32 %r0, s", 1, "where a variable lies"},
      {"shfl.sync.idx.b32 %r0, %r3, 9, 31, 3", 2, "a lane that takes no part"},
      {"setp.eq.u32 %p, %r1, 0; @%p ret", 1, "its guard depends on a value that was never written"},
      {"mov.u32 %r0, %clock; setp.eq.u32 %p, %r0, 0; @%p ret", 1,
       "in doubt by a value that differs"},
      {"atom.global.add.u32 %r0, [%d0+4], 1", 2, "in doubt by the order"},
      {"red.global.add.u32 [%d0+4], 1; red.global.xor.b32 [%d0+4], 1; mov.u32 %r0, 1", 2,
       "in doubt by the order"},
      {"ld.global.u32 %r0, [%d0+8]", 1, "an access at offset 8 of out"},
      {"ld.local.u32 %r0, [l+8]", 1, "offset 8 of l, which has 8 bytes"},
      {"ld.global.u32 %r0, [%d0+2]", 1, "no multiple of 4"},
      {"st.shared.u32 [s], %r3", 2, "a race: it writes offset 0 of s"},
      {"setp.eq.u32 %p, %r3, 0; selp.u32 %r0, %r1, 0, %p; st.global.u32 [%d0+4], %r0", 2, "a race"},
      {"mov.u32 %r1, s; add.u32 %r2, %r1, 127; and.b32 %r2, %r2, -128; sub.u32 %r0, %r2, %r1", 1,
       "differs from one machine"},
      {"mov.u32 %r1, s; setp.eq.u32 %p, %r1, 0; selp.u32 %r0, 1, 2, %p", 1,
       "2, a value that differs"},
      {"st.global.u32 [%d0+4], 1; ld.global.nc.u32 %r0, [%d0+4]", 1,
       "in doubt by a non-coherent load"},
      {"mov.b32 {}, {}", 1, "the interpreter lacks"},
      {"atom.global.add.pred %p, [%d0], %p", 1, "the interpreter lacks"},
      {"vote.sync.any.pred %p, 1, 1", 2, "leaves out its own lane"},
      {"setp.eq.u32 %p, %r3, 0; @%p bar.sync 0; @!%p bar.sync 1", 2, "threads that never come"},
      {"add.rn.wobble.f32 %r0, %r3, %r3", 1, "the interpreter lacks `add.rn.wobble.f32"},
      {"frob.b32 %r0", 1, "the interpreter lacks `frob.b32"},
  };
  for (const auto& [code, threads, expected] : rows)
    EXPECT_CONTAINS(result_of(code, threads), expected) << code;
}

TEST(Interpreter, BarriersOrderAndCommutingAtomicsNeedNoOrder) {
  EXPECT_EQ(result_of("mov.u32 %r1, s; mad.lo.u32 %r1, %r3, 4, %r1; st.shared.u32 [%r1], %r3;"
                      "bar.sync 0; ld.shared.u32 %r0, [s+252]",
                      64),
            "3f");
  EXPECT_EQ(
      result_of("red.global.add.u32 [%d0+4], %r3; bar.sync 0; ld.global.u32 %r0, [%d0+4]", 64),
      "7e0");
}

TEST(Real, RoundsAsTheHostDoesAndDirectedRoundingsEncloseIt) {
  Random random(7);
  for (int round = 0; round < 100'000; ++round) {
    const double real = std::ldexp(random.unit() - 0.5, static_cast<int>(random.below(320)) - 170);
    ASSERT_EQ(encode(Type::f32, real), std::bit_cast<u32>(static_cast<float>(real))) << real;
    for (const Type format : {Type::e5m2, Type::f16, Type::bf16, Type::f32}) {
      const double low = round_to(format, real, Rounding::down),
                   high = round_to(format, real, Rounding::up);
      ASSERT_TRUE(low <= real && real <= high) << real;
      ASSERT_LE(encode(format, std::max(-low, high)) -
                    encode(format, std::abs(round_to(format, real, Rounding::zero))),
                1U)
          << real;
    }
  }
}

}  // namespace
}  // namespace workbench::interp
