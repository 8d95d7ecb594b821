#include "workload/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "workload/helpers.hpp"

namespace workbench::workload {
namespace {

std::vector<u64> elements_of(const Case& which, std::size_t index) {
  const Buffer& buffer = which.buffers[index];
  const Bytes bytes = initial_content(which, index).whole();
  std::vector<u64> elements;
  for (u64 i = 0; i < buffer.count; ++i) elements.push_back(load(buffer.type, bytes, i));
  return elements;
}

std::vector<u64> elements_of(const std::string& spec, u64 seed = 1) {
  return elements_of(first_case({"--arg", spec}, seed), 0);
}

// A stored seed must repeat its run. These are what release 0.1 gives for this list of arguments.
TEST(Inputs, NeverChangeForASeed) {
  const std::pair<const char*, u64> hashes[] = {
      {"in:f32[3000]", 0xffae5718febae463},
      {"in:f16[3000]", 0x6c88f81faceec464},
      {"inout:bf16[3000]", 0x71ef14538b1f47c9},
      {"in:f64[3000]~1..3", 0xb04543504ccddfda},
      {"in:f32[3000]~-1e30..1e30", 0xf81d53f7b3b137e5},
      {"in:f16[3000]~0.00000006..60000", 0xf777d9767e10c3b6},
      {"in:bf16[3000]~-1e-3..-1e-39", 0x00637794c525c15c},
      {"in:u8[3000]", 0x066e99d909a487ff},
      {"in:s16[3000]", 0x057e6e082bad1bee},
      {"in:u32[3000]", 0x0dc6a37fc1619428},
      {"in:s64[3000]", 0xaff6219ed878e3ef},
      {"in:s32[3000]~-5..99", 0x6426c68345b0e01b},
      {"in:u64[3000]~0..0xffffffffffffffff", 0xd03f16cb197a8a30},
  };
  std::vector<std::string> flags;
  for (const auto& [spec, hash] : hashes) flags.insert(flags.end(), {"--arg", spec});
  const Case which = first_case(flags, 7);
  for (std::size_t i = 0; i < which.buffers.size(); ++i) {
    u64 hash = 0;
    for (const u64 bits : elements_of(which, i)) hash = hash * 1000003 + bits;
    EXPECT_EQ(hash, hashes[i].second) << hashes[i].first;
  }
}

TEST(Inputs, BuffersOfOneParameterDiffer) {
  const Case which = first_case({"--arg", "{in:f32[8], in:f32[8]}", "--arg", "in:f32[8]"});
  EXPECT_EQ(elements_of(which, 0), elements_of("in:f32[8]"));
  EXPECT_EQ((std::set{elements_of(which, 0), elements_of(which, 1), elements_of(which, 2)}).size(),
            3);
}

TEST(Inputs, AnElementDoesNotDependOnTheLength) {
  for (const auto form :
       split("u32[N] bool[N] e4m3[N] f16[N]:-inf f32[N]:+inf s32[N]:distinct s32[N]~0..9:ascending",
             ' ')) {
    const auto with = [&](const char* size) {
      return elements_of(first_case({"--size", size, "--arg", "in:" + std::string(form)}), 0);
    };
    auto longer = with("N=100");
    longer.resize(37);
    EXPECT_EQ(longer, with("N=37")) << form;
  }
}

TEST(Inputs, PatternsDoWhatTheySay) {
  auto distinct = elements_of("in:s32[64]:distinct");
  EXPECT_FALSE(std::ranges::is_sorted(distinct));
  std::sort(distinct.begin() + 16, distinct.begin() + 32);
  for (u64 i = 16; i < 32; ++i) EXPECT_EQ(distinct[i], i);

  const auto ascending = elements_of("in:u32[64]~2..5:ascending");
  EXPECT_EQ(ascending[0], 0);
  for (u64 i = 1; i < 64; ++i) EXPECT_LE(ascending[i] - ascending[i - 1] - 2, 3);

  EXPECT_NEAR(std::ranges::count(elements_of("in:f16[8000]:-inf"), 0xfc00), 1000, 150);
  const auto mask = elements_of("in:bool[1000]");
  EXPECT_NEAR(std::ranges::count(mask, 1), 500, 80);
  EXPECT_EQ(std::ranges::max(mask), 1);
}

TEST(Inputs, ASweepMeetsEvery16BitValueAtAnyStride) {
  constexpr u64 count = 4096;
  Case which = first_case({"--arg", "in:u32[4096]:sweep"});
  for (const u64 stride : {1, 4})
    for (const int shift : {0, 5, 16}) {
      std::vector<bool> seen(65536);
      for (which.seed = 0; which.seed <= stride * 65537 / count; ++which.seed) {
        const Bytes bytes = initial_content(which, 0).whole();
        for (u64 i = 0; i < count; i += stride)
          seen[load(Type::u32, bytes, i) >> shift & 0xffff] = true;
      }
      EXPECT_EQ(std::ranges::count(seen, false), 0) << stride << ' ' << shift;
    }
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
  for (const Type type : {Type::e4m3, Type::e5m2, Type::f16, Type::bf16, Type::f32, Type::f64})
    for (const int which : {0, 1})
      EXPECT_TRUE(std::isnan(float_value(type, poison_bits(type, which))));
}

// The small one is made in order, and the large one a piece at a time, from anywhere.
TEST(Inputs, ALargeBufferStartsAsASmallOneDoes) {
  for (const std::string type : {"u8", "s16", "u32", "s64", "f32"})
    for (const std::string range : {"", "~1..99"}) {
      const auto content = [&](const char* count) {
        return initial_content(first_case({"--arg", "in:" + type + count + range}), 0);
      };
      const Content large = content("[100000000]");
      ASSERT_EQ(large.stored(), nullptr);
      const Bytes small = content("[300000]").whole();
      Bytes last(1001);
      large.copy(small.size() - last.size(), last);
      EXPECT_TRUE(text_of(small).ends_with(text_of(last))) << type << range;
    }
}

}  // namespace
}  // namespace workbench::workload
