#include "verify/blind_spots.hpp"

#include "support/support.hpp"
#include "verify/outputs.hpp"

namespace workbench::verify {
namespace {

using Values = std::function<double(int)>;

workload::Output hundred(const Values& value) {
  Elements elements;
  for (int i = 0; i < 100; ++i) elements.emplace_back(value(i));
  return output_of(elements);
}

double start(int i) { return 1 + i / 100.0; }

bool is_blind(const Values& got, const Values& expected, const Closeness& closeness = {}) {
  const Case which{
      .buffers = {{.role = workload::Role::inout, .type = workload::Type::f32, .count = 100}}};
  EXPECT_FALSE(compare(which, {hundred(got)}, {hundred(expected)}, closeness));
  return !describe_blind_spot(which, {workload::Content(hundred(start).bytes)}, {hundred(got)},
                              {hundred(expected)}, closeness)
              .empty();
}

Values moved(double step, int count = 100) {
  return [=](int i) { return start(i) + (i < count ? step : 0); };
}

Values masked(double mask, double scale) {
  return [=](int i) { return scale * start(i) + (i % 10 < 7 ? mask : 0); };
}

TEST(BlindSpots, AnUpdateWithinTheToleranceMustStillBeMade) {
  EXPECT_FALSE(is_blind(moved(1.1e-5), moved(1e-5)));
  EXPECT_TRUE(is_blind(start, moved(1e-5)));
  EXPECT_TRUE(is_blind(moved(-1e-5), moved(1e-5)));
  EXPECT_TRUE(is_blind(moved(1e-5, 75), moved(1e-5)));
  EXPECT_FALSE(is_blind(start, moved(3e-7))) << "rounding alone";
}

TEST(BlindSpots, AMaskMustNotHideTheRest) {
  EXPECT_TRUE(is_blind(masked(-1e9, 5), masked(-1e9, 6)));
  EXPECT_TRUE(is_blind(masked(-1e4, 5), masked(-1e4, 5.1)));
  EXPECT_FALSE(is_blind(masked(-1e9, 5), masked(-1e9, 5.00001)));
  EXPECT_FALSE(is_blind(masked(-1e9, 5), masked(-1e9, 6), {.given = {.atol = 3}}));
}

}  // namespace
}  // namespace workbench::verify
