// No recording covers sm_120. So the same PTX is built for it and for sm_90, whose forms are
// proved, and the two must agree.

#include <fmt/core.h>

#include "base/files.hpp"
#include "cubin/cubin.hpp"
#include "emu/device.hpp"
#include "prove/operands.hpp"
#include "sass/disassembly.hpp"
#include "support/support.hpp"

namespace workbench::prove {
namespace {

// Each reads the u64 x, y and z and writes d, or reads the u32 a, b and c and writes r.
constexpr std::string_view snippets[] = {
    "add.s64 d, x, y;",
    "sub.s64 d, x, y;",
    "add.s64 d, x, -2;",
    "add.s64 d, x, y; sub.s64 d, d, z;",
    "add.cc.u64 d, x, y; addc.cc.u64 d, d, z; addc.u64 d, d, x;",
    "sub.cc.u64 d, x, y; subc.u64 d, z, d;",
    "mul.hi.s64 d, x, y;",
    "min.s64 d, x, y;",
    "max.u64 d, x, -2;",
    "setp.lt.s64 p, x, y; selp.b64 d, x, 0x123456789, p;",
    "setp.ge.u64 p, x, -70; selp.b64 d, y, 3, p;",
    "add.sat.s32 r, a, b;",
    "sub.sat.s32 r, a, b;",
    "max.relu.s32 r, a, b;",
    "vabsdiff4.u32.u32.u32 r, a, b, c;",
    "add.rm.ftz.f32 r, a, b;",
    "mul.rn.sat.f32 r, a, b;",
    "fma.rz.f32 r, a, b, c;",
    "setp.ltu.f32 p, a, b; selp.f32 r, b, c, p;",
    "cvt.rp.f32.u32 r, a;",
    "cvt.rmi.s32.f32 r, a;",
    "cvt.rni.f32.f32 r, a;",
    "cvt.rn.tf32.f32 r, a;",
    "cvt.pack.sat.s8.s32.b32 r, a, b, c;",
};
constexpr u64 snippet_count = std::size(snippets);
constexpr u64 sets = 2048, set_bytes = 32;

// One thread runs every snippet. Its operands are parameters, which keeps the work on the uniform
// datapath, unless the thread's index, which is 0, is mixed into them.
std::string kernel_text(bool uniform) {
  std::string ptx = fmt::format(
      ".version 8.7\n.target sm_90\n.address_size 64\n"
      ".entry forms(.param .u64 results, .param .align 8 .b8 operands[{}]) {{\n"
      ".reg .b32 a, b, c, r, t; .reg .b64 x, y, z, d, out, mine; .reg .pred p;\n"
      "ld.param.u64 out, [results]; mov.u32 t, %tid.x; cvt.u64.u32 mine, t;\n",
      snippet_count * set_bytes);
  for (u64 i = 0; i < snippet_count; ++i) {
    const bool wide = !contains(snippets[i], " r,");
    const int width = wide ? 64 : 32;
    u64 at = i * set_bytes;  // operands of its own, so that snippets share nothing
    for (const char name : std::string_view(wide ? "xyz" : "abc")) {
      ptx += fmt::format("ld.param.b{} {}, [operands+{}];\n", width, name, at);
      if (!uniform)
        ptx += fmt::format("xor.b{0} {1}, {1}, {2};\n", width, name, wide ? "mine" : "t");
      at += 8;
    }
    ptx += snippets[i];
    if (!wide) ptx += "cvt.u64.u32 d, r;\n";
    ptx += fmt::format("add.u64 d, d, mine; st.global.b64 [out+{}], d;\n", 8 * i);
  }
  return ptx + "ret;\n}\n";
}

Bytes assemble(bool uniform, const std::string& arch) {
  write_file("forms.ptx", kernel_text(uniform));
  test::run_cuda_tool({"ptxas", "-arch=" + arch, "forms.ptx", "-o", "forms.cubin"});
  return read_file("forms.cubin");
}

// The result of each snippet on each operand set.
std::vector<u64> run(ByteSpan cubin) {
  const std::vector<u64> operands = make_operands(1, sets + snippet_count, 3);
  const auto device = emu::open_device();
  const device::KernelId kernel = load_by_name(*device, cubin, "forms");
  const auto out = device->allocate(8 * snippet_count * sets, device::Guard::checked, "results");
  std::vector<device::Launch> launches(sets, device::Launch{kernel});
  for (u64 set = 0; set < sets; ++set) {
    Bytes& parameters = launches[set].parameters;
    append_value(parameters, out.address + 8 * snippet_count * set);
    const auto* first = reinterpret_cast<const u8*>(operands.data()) + set * set_bytes;
    parameters.insert(parameters.end(), first, first + snippet_count * set_bytes);
  }
  device->run(launches, 300);
  std::vector<u64> results(snippet_count * sets);
  std::memcpy(results.data(), device->read(out).data(), out.size);
  return results;
}

std::string listing_of(ByteSpan image) {
  const cubin::Cubin cubin = cubin::parse_cubin({"forms.cubin", image});
  std::string text;
  for (const auto& instruction : sass::disassemble(cubin.kernels.at(0).code, cubin.arch))
    text += ' ' + instruction.text;
  return text;
}

void expect_agreement(bool uniform, std::initializer_list<std::string_view> mnemonics) {
  const Bytes cubin = assemble(uniform, "sm_120");
  const std::string listing = listing_of(cubin);
  for (const std::string_view mnemonic : mnemonics)
    EXPECT_TRUE(contains(listing, mnemonic)) << mnemonic;
  const std::vector<u64> got = run(cubin), expected = run(assemble(uniform, "sm_90"));
  for (std::size_t i = 0; i < got.size(); ++i)
    ASSERT_EQ(got[i], expected[i])
        << snippets[i % snippet_count] << " on set " << i / snippet_count;
}

TEST(Sm120Forms, VectorOnesAgreeWithSm90) {
  expect_agreement(false, {" IADD.64.X", " IMNMX.S64", " ISETP.GE.S64", " SEL.64",
                           " VIADD.S32.ISAT", " VIMNMX.U8x4"});
}

TEST(Sm120Forms, UniformOnesAgreeWithSm90) {
  expect_agreement(true, {" UIADD3.64.X", " UIMNMX.S64", " USEL.64", " UFMUL", " UFSETP", " UF2I",
                          " UI2F", " UFRND"});
}

}  // namespace
}  // namespace workbench::prove
