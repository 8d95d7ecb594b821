#include "workload/element.hpp"

#include <cmath>

#include "support/support.hpp"

namespace workbench::workload {
namespace {

constexpr Type narrow_types[] = {Type::e4m3, Type::e5m2, Type::f16, Type::bf16};

TEST(Element, EachTypeHasItsNameAndSize) {
  const std::pair<const char*, unsigned> sizes[type_count] = {
      {"u8", 1},   {"u16", 2}, {"u32", 4},  {"u64", 8},  {"s8", 1},
      {"s16", 2},  {"s32", 4}, {"s64", 8},  {"bool", 1}, {"e4m3", 1},
      {"e5m2", 1}, {"f16", 2}, {"bf16", 2}, {"f32", 4},  {"f64", 8}};
  for (const auto& [name, size] : sizes) EXPECT_EQ(size_of(parse_type(name).value()), size) << name;
}

TEST(Element, EveryNarrowFloatSurvivesTheTripThroughADouble) {
  for (const Type type : narrow_types)
    for (u64 bits = 0; bits <= all_bits(type); ++bits) {
      const double value = float_value(type, bits);
      ASSERT_EQ(float_bits(type, value), std::isnan(value) ? all_bits(type) / 2 : bits);
    }
}

TEST(Element, BetweenAnyTwoNarrowFloatsTheNearerOrTheEvenOneIsTaken) {
  for (const Type type : narrow_types)
    for (u64 bits = 0; std::isfinite(float_value(type, bits + 1)); ++bits) {
      const double middle = (float_value(type, bits) + float_value(type, bits + 1)) / 2;
      ASSERT_EQ(float_bits(type, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(float_bits(type, middle), bits + bits % 2);
      ASSERT_EQ(float_bits(type, std::nextafter(middle, INFINITY)), bits + 1);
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

TEST(Element, Fp8HasCudasLimits) {
  EXPECT_EQ(float_value(Type::e4m3, 0x7e), 448);
  EXPECT_EQ(float_value(Type::e4m3, 1), 0x1p-9);
  EXPECT_EQ(float_bits(Type::e4m3, -1e9), 0xfe);
  EXPECT_EQ(float_value(Type::e5m2, 0x7b), 57344);
  EXPECT_EQ(float_value(Type::e5m2, 0x7c), INFINITY);
  EXPECT_FALSE(parse_element(Type::e4m3, "500"));
  EXPECT_FALSE(parse_element(Type::e4m3, "inf"));
}

}  // namespace
}  // namespace workbench::workload
