#include "capture/comparison.hpp"

#include "support/support.hpp"

namespace workbench::capture {
namespace {

artifact::Timing timing_of(double median_us, double error_us) {
  artifact::Timing timing;
  timing.median_us = median_us;
  timing.low_us = median_us - error_us;
  timing.high_us = median_us + error_us;
  return timing;
}

TEST(WholeTime, CountsEachLaunchAsOftenAsItRan) {
  const Counted launches[] = {{timing_of(10, 1), 3}, {timing_of(100, 2), 1}};
  const artifact::Timing total = total_of(launches);
  EXPECT_EQ(total.median_us, 130);
  EXPECT_EQ(total.low_us, 125);
  EXPECT_EQ(total.high_us, 135);
}

TEST(WholeTime, NeitherNoiseNorDriftIsASpeedUp) {
  using enum artifact::Speed::Call;
  const std::tuple<double, double, artifact::Speed::Call> rows[] = {
      {100, 0, same},  {98, 0, same},    {102, 0, same}, {90, 9, same},
      {90, 1, faster}, {110, 1, slower}, {110, 9, same}};
  for (const auto& [median_us, error_us, call] : rows)
    EXPECT_EQ(speed_of(timing_of(median_us, error_us), timing_of(100, 0)).call, call)
        << median_us << " +- " << error_us;
}

}  // namespace
}  // namespace workbench::capture
