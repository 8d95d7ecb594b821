#include "timing/race.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.hpp"

namespace workbench::timing {
namespace {

using Rivals = std::vector<std::size_t>;

// Each round has a drift of its own, which all rivals share, and each time its own noise.
struct Track {
  std::vector<double> times_us;
  double noise = 0.001, stall_chance = 0, round_s = 0.001;
  std::size_t last_round = 1000;
  Random random{1};

  std::vector<Standing> run(const RaceOptions& options = {}) {
    std::size_t rounds = 0;
    const auto run_round = [&](const Rivals& rivals) {
      Round round{.cost_s = round_s};
      if (++rounds > last_round) return round;
      const double drift = 1 + 0.05 * random.unit();
      for (const std::size_t i : rivals) {
        const double gaussian =
            std::sqrt(-2 * std::log(1 - random.unit())) * std::cos(2 * M_PI * random.unit());
        const double stall = random.unit() < stall_chance ? 5 : 1;
        round.times_us.push_back(times_us[i] * drift * stall * std::exp(noise * gaussian));
      }
      return round;
    };
    return race(times_us.size(), run_round, options);
  }
};

std::vector<u32> ranks_of(const std::vector<Standing>& standings) {
  std::vector<u32> ranks;
  for (const Standing& standing : standings) ranks.push_back(standing.rank);
  return ranks;
}

TEST(Race, RanksAndTies) {
  const std::pair<std::vector<double>, std::vector<u32>> table[] = {
      {{7}, {1}},
      {{100, 101}, {1, 2}},
      {{30, 10, 20}, {3, 1, 2}},
      {{10, 10, 10}, {1, 1, 1}},
      {{20, 10, 10, 20, 40}, {3, 1, 1, 3, 5}},
      {{100, 100.05}, {1, 1}},  // below the allowance
  };
  for (const auto& [times_us, ranks] : table)
    EXPECT_EQ(ranks_of(Track{times_us, 0.0002}.run()), ranks) << testing::PrintToString(times_us);
}

TEST(Race, DropsAClearLoserAtTheFirstLook) {
  const auto standings = Track{{100, 200, 100}}.run();
  EXPECT_EQ(standings[1].times_us.size(), 4U);
  EXPECT_GE(standings[0].times_us.size(), 8U);
  EXPECT_EQ(standings[1].speed.call, artifact::Speed::Call::slower);
  EXPECT_LT(standings[1].speed.low, 2);
  EXPECT_GT(standings[1].speed.high, 2);
}

TEST(Race, RepeatsGiveCloseRivalsMoreRounds) {
  const auto standings = Track{{100, 200, 100}}.run({.repeat = 4});
  EXPECT_GE(standings[0].times_us.size(), 32U);
  EXPECT_EQ(standings[1].times_us.size(), 4U);
}

TEST(Race, EndsInATieWhenTheTimeIsSpent) {
  const auto standings = Track{.times_us = {100, 101}, .noise = 0.1, .round_s = 10}.run();
  EXPECT_EQ(ranks_of(standings), (std::vector<u32>{1, 1}));
  EXPECT_LE(standings[0].times_us.size(), 16U);
}

TEST(Race, KeepsWhatIsKnownWhenItIsStopped) {
  EXPECT_TRUE((Track{.times_us = {1, 2}, .last_round = 3}.run().empty()));
  EXPECT_EQ(ranks_of(Track{.times_us = {2, 1}, .last_round = 5}.run()), (std::vector<u32>{2, 1}));
}

// The noise is far above the allowance, so it is the shared risk that keeps them together.
TEST(Race, CallsEqualRivalsATie) {
  Track track{std::vector(20, 100.0), 0.02};
  int split = 0;
  for (int trial = 0; trial < 200; ++trial)
    split += ranks_of(track.run()) != std::vector<u32>(20, 1);
  EXPECT_LE(split, 3);
}

TEST(Race, KeepsTheTrueBestAndPicksOneNearIt) {
  Track track{.noise = 0.003, .stall_chance = 0.01};
  for (int i = 0; i < 48; ++i) track.times_us.push_back(100 + 0.3 * (i * 29 % 48));
  for (int trial = 0; trial < 100; ++trial) {
    const auto standings = track.run();
    EXPECT_EQ(standings[0].rank, 1U);
    for (std::size_t i = 0; i < standings.size(); ++i)
      EXPECT_TRUE(standings[i].rank > 1 || track.times_us[i] < 101) << track.times_us[i];
  }
}

}  // namespace
}  // namespace workbench::timing
