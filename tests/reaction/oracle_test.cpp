#include "reaction/oracle.hpp"

#include <cmath>

#include "support/support.hpp"

namespace workbench::reaction {
namespace {

TEST(Oracle, OneBadCellInEitherFieldFails) {
  const Fields expected = advance(seeded_fields(33, 1), {}, 16);
  EXPECT_FALSE(compare_fields(expected, expected).mismatch);
  for (const auto field : {&Fields::u, &Fields::v})
    for (const float change : {0.25F, 2e-5F, NAN}) {
      Fields got = expected;
      (got.*field)[33 * 33 - 1] += change;
      const Agreement agreement = compare_fields(got, expected);
      ASSERT_TRUE(agreement.mismatch) << change;
      EXPECT_EQ(agreement.mismatch->argument, field == &Fields::u ? 0 : 1);
      EXPECT_EQ(agreement.mismatch->index, 33 * 33 - 1);
      EXPECT_EQ(agreement.mismatch->count, 1);
      EXPECT_GT(agreement.max_abs_error, 1e-5);
    }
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
  EXPECT_LT(compare_fields(advance(start, {}, 24), advance_precisely(start, {}, 24)).max_abs_error,
            1e-6);
}

}  // namespace
}  // namespace workbench::reaction
