#include "base/random.hpp"
#include "workload/npy.hpp"
#include "infer/ptx_flow.hpp"
#include "support/support.hpp"

namespace workbench::workload {
namespace {

Array parse(const std::string& header, const std::string& data) {
  const std::string file =
      std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header + data;
  return parse_npy({"a.npy", bytes_of(file)});
}

// Changes a few bytes, and sometimes cuts the end off.
std::string damaged(std::string text, Random& random) {
  for (u64 count = 1 + random.below(4); count > 0; --count)
    text[random.below(text.size())] = text[random.below(text.size())];
  return random.below(4) == 0 ? text.substr(0, random.below(text.size())) : text;
}

TEST(Npy, EveryTypeComesBack) {
  for (int type = 0; type <= static_cast<int>(Type::f64); ++type) {
    Array array{static_cast<Type>(type), {2, 3}};
    while (array.bytes.size() < 6 * size_of(array.type))
      array.bytes.push_back(static_cast<u8>(array.bytes.size()));
    write_npy("a.npy", array);
    const Array back = read_npy("a.npy");
    EXPECT_EQ(back.type, array.type);
    EXPECT_EQ(back.shape, array.shape);
    EXPECT_EQ(back.bytes, array.bytes);
    EXPECT_EQ((fs::file_size("a.npy") - array.bytes.size()) % 64, 0);
  }
}

TEST(Npy, TakesEitherByteOrderAndAxisOrder) {
  EXPECT_EQ(
      text_of(parse("{'descr': '>u2', 'fortran_order': False, 'shape': (2,), }", "abcd").bytes),
      "badc");
  EXPECT_EQ(
      text_of(parse("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", "adbecf").bytes),
      "abcdef");
}

TEST(Npy, RefusesOtherElementsAndLyingShapes) {
  const auto error = [](const std::string& descr, const std::string& shape) {
    return test::error_of([&] {
      parse("{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + "}",
            "12345678");
    });
  };
  EXPECT_CONTAINS(error("<c8", "(1,)"), "a.npy: its elements are of type '<c8'");
  EXPECT_CONTAINS(error("<f16", "(1,)"), "its elements are of type");
  EXPECT_CONTAINS(error("<f4", "(3,)"), "need 12 bytes, 8 left");
  EXPECT_CONTAINS(error("<f4", "(4294967296, 4294967296)"), "too large");
}

TEST(Npy, ADamagedFileIsReadWholeOrRefused) {
  write_npy("a.npy", {Type::f32, {4, 4}, Bytes(64, 1)});
  const std::string file(text_of(read_file("a.npy")));
  Random random(1);
  for (int round = 0; round < 5000; ++round) {
    const std::string text = damaged(file, random);
    test::error_of([&] {
      const Array array = parse_npy({"a.npy", bytes_of(text)});
      u64 count = 1;
      for (const u64 length : array.shape) count *= length;
      EXPECT_EQ(array.count(), count);
    });
  }
}

// In the manner of Triton: untyped loads, guards, braces and line markers.
const std::string ptx = R"(
.visible .entry other(.param .u32 unused) { ret; }
.visible .entry k(.param .u64 .ptr .global .align 1 out, .param .u64 in, // a comment; with a semicolon
                  .param .u64 offset, .param .align 4 .b8 pair[8])
.reqntid 128
{
  .reg .b32 %r<9>; .reg .b64 %rd<9>;
  ld.param.b64 %rd1, [out];
  ld.param.b64 %rd2, [in];
  cvta.to.global.u64 %rd2, %rd2;
  ld.param.b64 %rd3, [offset];
  .loc 1 7 3
  add.s64 %rd4, %rd2, %rd3;
$L__again:
  @%p1 ld.global.b32 { %r1 }, [ %rd4 + 0 ];
  ld.param.f32 %r2, [pair+4];
  { mul.f32 %r3, %r1, %r2; } /* st.global.b32 [%rd2], %r3; */
  @!%p1 st.global.b32 [ %rd1 + 0 ], { %r3 };
  ret;
})";

TEST(PtxFlow, FindsRolesAndTypesFromUse) {
  using Kind = ParameterUsage::Kind;
  const auto usages = follow_parameters(read_ptx_kernel(ptx, "k").value());
  ASSERT_EQ(usages.size(), 4);
  EXPECT_TRUE(usages[0].kind == Kind::pointer && usages[0].type == Type::f32 &&
              !usages[0].is_read && usages[0].is_written);
  EXPECT_TRUE(usages[1].kind == Kind::pointer && usages[1].type == Type::f32 && usages[1].is_read &&
              !usages[1].is_written);
  EXPECT_TRUE(usages[2].kind == Kind::scalar && usages[2].type == Type::u64);
  EXPECT_TRUE(usages[3].kind == Kind::structure && usages[3].size == 8 &&
              usages[3].fields.at(0).offset == 4);
}

TEST(PtxFlow, DamagedTextNeverBreaksIt) {
  Random random(1);
  for (int round = 0; round < 3000; ++round)
    if (const auto kernel = read_ptx_kernel(damaged(ptx, random), "k")) {
      EXPECT_EQ(follow_parameters(*kernel).size(), kernel->parameters.size());
    }
}

}  // namespace
}  // namespace workbench::workload
