#include "verify/compare.hpp"

#include "support/support.hpp"
#include "verify/outputs.hpp"

namespace workbench::verify {
namespace {

using workload::Role;
using workload::Type;

Case one_output(u64 count, Type type = Type::f32) {
  return {.buffers = {{.role = Role::out, .type = type, .count = count}}};
}

std::optional<Difference> difference_of(const Elements& got, const Elements& expected,
                                        const Closeness& closeness = {}, Type type = Type::f32) {
  return compare(one_output(got.size(), type), {output_of(got, type)}, {output_of(expected, type)},
                 closeness);
}

bool agree(const Elements& got, const Elements& expected, const Closeness& closeness = {},
           Type type = Type::f32) {
  return !difference_of(got, expected, closeness, type);
}

TEST(Compare, IntegersAreExact) {
  const auto word = [](u64 bits) {
    workload::Output output;
    append_value(output.bytes, bits);
    return Outputs{output};
  };
  EXPECT_TRUE(compare(one_output(1, Type::u64), word(0x8000000000000001), word(0x8000000000000000),
                      {.given = {1, 1}}));
}

TEST(Compare, FloatsGoByTheTolerance) {
  EXPECT_TRUE(agree({1.000001, 1e-7}, {1, 1e-7}, {.given = {.atol = 0}}));
  EXPECT_FALSE(agree({1.0001}, {1}));
  EXPECT_FALSE(agree({1.000001}, {1}, {.given = {.rtol = 0}}));
  EXPECT_TRUE(agree({1, 2, 1e-6}, {1, 2, 0})) << "a sum that cancels";
  EXPECT_FALSE(agree({0, 0}, {1e-9, 2e-9})) << "an output that is small throughout";
  EXPECT_FALSE(agree({1, 2, 1e30}, {1, 3, 1e30})) << "one huge element";
}

TEST(Compare, AVeryLongSumHasRoomForItsRounding) {
  const auto agree_after = [](u64 terms, double got) {
    Case which = one_output(1);
    which.buffers.push_back({.role = Role::in, .type = Type::f32, .count = terms});
    return !compare(which, {output_of({got}), {}}, {output_of({100}), {}}, {});
  };
  EXPECT_FALSE(agree_after(1000, 100.02));
  EXPECT_TRUE(agree_after(1000000, 100.02));
  EXPECT_FALSE(agree_after(1000000, 101)) << "a term that was left out";
}

TEST(Compare, AnUnexpectedNaNNeverPasses) {
  const Closeness loose = {.given = {1e30, 1e30}};
  EXPECT_FALSE(agree({not_a_number}, {1}, loose));
  EXPECT_FALSE(agree({1}, {not_a_number}, loose));
  EXPECT_FALSE(agree({1}, {infinity}, loose));
  EXPECT_TRUE(agree({-not_a_number, infinity}, {not_a_number, infinity}));
}

TEST(Compare, SlackWidensOnlyTheDefaultTolerance) {
  EXPECT_TRUE(agree({1.001}, {1}, {.slack = 100}));
  EXPECT_FALSE(agree({1.001}, {1}, {.given = {.rtol = 1e-5}, .slack = 100}));
  EXPECT_FALSE(agree({1.05}, {1}, {.slack = 100}, Type::f16)) << "a narrow float has little room";
  EXPECT_TRUE(agree({0}, {1e-9}, {.least_atol = 1e-6}));
  EXPECT_FALSE(agree({0}, {1e-9}, {.given = {.atol = 0}, .least_atol = 1e-6}));
}

TEST(Compare, WhatOneLeavesUnwrittenTheOtherMustToo) {
  EXPECT_TRUE(agree({1, unwritten}, {1, unwritten}));
  EXPECT_FALSE(difference_of({1, unwritten}, {1, 0}).value().fills_gaps);
  EXPECT_TRUE(difference_of({1, 0}, {1, unwritten}).value().fills_gaps);
  EXPECT_FALSE(difference_of({2, 0}, {1, unwritten}).value().fills_gaps);
}

TEST(Compare, ADifferenceCountsTheElementsAndShowsTheFirst) {
  const auto difference = difference_of({1, 7, 8, unwritten}, {1, 2, 3, unwritten}, {}, Type::s32);
  EXPECT_EQ(describe(one_output(4, Type::s32), difference.value()),
            "argument 0, element 1: got 7, expected 2 (2 of 3 differ)");
}

TEST(Compare, AnUnorderedOutputIsSortedFirst) {
  Case which = one_output(3);
  which.buffers[0].is_unordered = true;
  const Outputs expected = {output_of({-1, 2, unwritten})};
  EXPECT_FALSE(compare(which, {output_of({unwritten, 2, -1})}, expected, {}));
  EXPECT_TRUE(compare(which, {output_of({unwritten, 2, 2})}, expected, {}));
}

TEST(Compare, WorkspacesAndIgnoredBuffersMayDiffer) {
  Case which = one_output(1);
  const Outputs got = {output_of({1})}, expected = {output_of({2})};
  EXPECT_FALSE(compare(which, got, expected, {}, std::vector<std::size_t>{0}));
  which.buffers[0].role = Role::scratch;
  EXPECT_FALSE(compare(which, got, expected, {}));
}

}  // namespace
}  // namespace workbench::verify
