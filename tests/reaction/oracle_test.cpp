#include "reaction/oracle.hpp"

#include <cmath>

#include "support/support.hpp"

namespace workbench::reaction {
namespace {

TEST(Oracle, OneBadCellInEitherFieldIsBeyondTheTolerance) {
  const Fields expected = advance(seeded_fields(33, 1), {}, 16);
  EXPECT_EQ(largest_error(expected, expected), 0);
  for (const auto field : {&Fields::u, &Fields::v})
    for (const float change : {0.25F, 2e-5F, NAN}) {
      Fields got = expected;
      (got.*field)[33 * 33 - 1] += change;
      EXPECT_GT(largest_error(got, expected), tolerance_for(expected)) << change;
    }
}

TEST(Oracle, TheToleranceGrowsOnlyWithValuesAboveOne) {
  EXPECT_DOUBLE_EQ(tolerance_for({1, {0.5F}, {0.25F}}), 1e-5);
  EXPECT_DOUBLE_EQ(tolerance_for({1, {0.5F}, {4}}), 4e-5);
}

TEST(Oracle, ACornerDiffusesAroundTheEdges) {
  Fields start{4, std::vector<float>(16), std::vector<float>(16)};
  start.u[0] = 1;
  const Fields next = advance(start, {.feed = 0, .kill = 0}, 1);
  const std::vector<float> expected = {0.36F, 0.16F, 0, 0.16F, 0.16F, 0, 0, 0,
                                       0,     0,     0, 0,     0.16F, 0, 0, 0};
  for (std::size_t at = 0; at < expected.size(); ++at)
    EXPECT_NEAR(next.u[at], expected[at], 1e-7) << at;
}

TEST(Oracle, ItsOwnRoundingIsFarBelowTheTolerance) {
  const Fields start = seeded_fields(100, 7);
  EXPECT_LT(largest_error(advance(start, {}, 24), advance_precisely(start, {}, 24)), 1e-6);
}

}  // namespace
}  // namespace workbench::reaction
