#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.hpp"
#include "verify/compare.hpp"
#include "workload/inputs.hpp"
#include "support/support.hpp"

namespace workbench::workload {
namespace {

Argument argument(std::string_view spec) { return parse_argument(spec, "--arg"); }

std::vector<u64> elements_of(std::string_view spec, u64 seed = 1) {
  const Argument parsed = argument(spec);
  const Bytes bytes = initial_content(parsed, seed, 0);
  std::vector<u64> elements;
  for (u64 i = 0; i < parsed.count; ++i) elements.push_back(load(parsed.type, bytes, i));
  return elements;
}

bool agree(const std::string& got, const std::string& expected, const Rules& rules = {}) {
  const Argument ours = argument("inout:" + got), theirs = argument("inout:" + expected);
  return !compare({ours}, {{ours.given}}, {{theirs.given}}, rules);
}

TEST(Element, EveryNarrowFloatSurvivesTheTripThroughADouble) {
  for (const Type type : {Type::f16, Type::bf16})
    for (u64 bits = 0; bits <= 0xffff; ++bits) {
      const double value = float_value(type, bits);
      ASSERT_EQ(float_bits(type, value), std::isnan(value) ? 0x7fff : bits);
    }
}

TEST(Element, NarrowFloatsRoundOnceToEven) {
  EXPECT_EQ(float_bits(Type::f16, 1 + 0x1p-11), 0x3c00);
  EXPECT_EQ(float_bits(Type::f16, 1 + 0x1p-11 + 0x1p-40), 0x3c01);
  EXPECT_EQ(float_bits(Type::f16, 65519), 0x7bff);
  EXPECT_EQ(float_bits(Type::f16, 65520), 0x7c00);
  EXPECT_EQ(float_bits(Type::f16, -0x1.8p-24), 0x8002);
  EXPECT_EQ(float_bits(Type::bf16, 3.14159), 0x4049);
}

TEST(Argument, ParsesEachForm) {
  EXPECT_EQ(elements_of("u32=1024"), std::vector<u64>{1024});
  EXPECT_EQ(elements_of("f32=-2"), std::vector<u64>{0xc0000000});
  EXPECT_EQ(elements_of("in:s8=-13, 6,0xff"), (std::vector<u64>{0xf3, 6, 0xff}));
  EXPECT_EQ(elements_of("null"), std::vector<u64>{0});
  EXPECT_EQ(elements_of("bytes=01ff"), (std::vector<u64>{1, 0xff}));
  EXPECT_EQ(elements_of(" inout: s16 [2] ~ -1..-1 "), (std::vector<u64>{0xffff, 0xffff}));
  EXPECT_EQ(argument("out:f64[0x10]").size_bytes(), 128);
}

TEST(Argument, RefusesWhatItWouldMisread) {
  for (const char* spec : {"",
                           "1024",
                           "u8=256",
                           "u32=-1",
                           "s8=128",
                           "u32=1.5",
                           "u32=1,2",
                           "f16=1e9",
                           "i32=1",
                           "bytes=",
                           "bytes=012",
                           "bytes=zz",
                           "in:f32",
                           "in:f32[]",
                           "in:f32[0]",
                           "in:f32[4",
                           "in:f32[4]x",
                           "in:f32[99999999999999]",
                           "in:u32=1,,2",
                           "in:s32[4]~9..1",
                           "in:f32[4]~0..inf",
                           "out:u32=1",
                           "out:u32[4]~0..1",
                           "input:u32[4]"})
    EXPECT_CONTAINS(test::error_of([&] { argument(spec); }), "--arg: ") << spec;
}

TEST(Argument, AnyTextIsParsedOrRefused) {
  const std::vector<std::string> pieces = {"in:", "out:", "inout:", "bytes=", "u8", "s64",
                                           "f16", "[",    "]",      "~",      "..", "=",
                                           ",",   "-",    "0",      "7",      "0x", " "};
  const std::vector<std::string> valid = {"u8=7", "in:s64[7]~-7..7", "out:f16[7]", "inout:u8=0,7",
                                          "bytes=07"};
  Random random(1);
  int parsed = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string spec = valid[random.below(valid.size())];
    for (u64 count = 1 + random.below(3); count > 0; --count) {
      const u64 at = random.below(spec.size()), length = random.below(3);
      spec.replace(at, length, pieces[random.below(pieces.size())]);
    }
    test::error_of([&] {
      const Argument result = argument(spec);
      EXPECT_EQ(initial_content(result, 1, 0).size(), result.size_bytes()) << spec;
      ++parsed;
    });
  }
  EXPECT_GT(parsed, 20);
}

TEST(Inputs, IntegersAreRichInBoundaries) {
  const auto elements = elements_of("in:s32[1024]");
  const std::set<u64> seen(elements.begin(), elements.end());
  for (const u64 boundary : {0U, 1U, 0xffffffffU, 0x7fffffffU, 0x80000000U, 0x80000001U})
    EXPECT_TRUE(seen.contains(boundary)) << boundary;
  for (const u64 half : {0x7fff, 0x8000, 0xffff})
    EXPECT_GT(std::ranges::count_if(elements, [&](u64 bits) { return (bits & 0xffff) == half; }),
              3);
  EXPECT_GT(seen.size(), 600);
}

TEST(Inputs, FollowTheSeed) {
  EXPECT_EQ(elements_of("in:f32[8]", 5), elements_of("in:f32[8]", 5));
  EXPECT_NE(elements_of("in:f32[8]", 5), elements_of("in:f32[8]", 6));
}

TEST(Inputs, AWideRangeGivesFloatsOfEverySize) {
  std::set<int> exponents;
  for (const u64 bits : elements_of("in:f32[2000]~-1e30..1e30")) {
    EXPECT_LE(std::abs(float_value(Type::f32, bits)), 1.0001e30);
    exponents.insert(std::ilogb(float_value(Type::f32, bits)));
  }
  EXPECT_GT(exponents.size(), 200);
}

TEST(Inputs, AFloatPoisonIsNaN) {
  for (const Type type : {Type::f16, Type::bf16, Type::f32, Type::f64})
    for (const int which : {0, 1})
      EXPECT_TRUE(std::isnan(float_value(type, poison_bits(type, which))));
}

TEST(Compare, IntegersAreExact) {
  EXPECT_FALSE(agree("u64=0x8000000000000001", "u64=0x8000000000000000", {1, 1}));
}

TEST(Compare, FloatsGoByTheTolerance) {
  EXPECT_TRUE(agree("f32=1.000001,1e-7", "f32=1,1e-7", {.atol = 0}));
  EXPECT_FALSE(agree("f32=1.0001", "f32=1"));
  EXPECT_FALSE(agree("f32=1.000001", "f32=1", {.rtol = 0}));
  EXPECT_TRUE(agree("f32=1,2,1e-6", "f32=1,2,0")) << "a sum that cancels";
  EXPECT_FALSE(agree("f32=0,0", "f32=1e-9,2e-9")) << "an output that is small throughout";
  EXPECT_FALSE(agree("f32=1,2,1e30", "f32=1,3,1e30")) << "one huge element";
}

TEST(Compare, AVeryLongSumHasRoomForItsRounding) {
  const auto agree_after = [](const std::string& input, const std::string& got) {
    const Argument ours = argument("inout:f32=" + got), theirs = argument("inout:f32=100");
    return !compare({ours, argument(input)}, {{ours.given}, {}}, {{theirs.given}, {}}, {});
  };
  EXPECT_FALSE(agree_after("in:f32[1000]", "100.02"));
  EXPECT_TRUE(agree_after("in:f32[1000000]", "100.02"));
  EXPECT_FALSE(agree_after("in:f32[1000000]", "101")) << "a term that was left out";
}

TEST(Compare, AnUnexpectedNaNNeverPasses) {
  const Rules loose = {1e30, 1e30};
  EXPECT_FALSE(agree("f32=nan", "f32=1", loose));
  EXPECT_FALSE(agree("f32=1", "f32=nan", loose));
  EXPECT_FALSE(agree("f32=1", "f32=inf", loose));
  EXPECT_TRUE(agree("f32=-nan,inf", "f32=nan,inf"));
}

}  // namespace
}  // namespace workbench::workload
