#include "timing/timing.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.hpp"
#include "timing/statistics.hpp"

namespace workbench::timing {
namespace {

using Call = artifact::Speed::Call;

double gaussian(Random& random) {
  return std::sqrt(-2 * std::log(1 - random.unit())) * std::cos(2 * M_PI * random.unit());
}

double pretend_time_s = 0;

// A device that is only a stopwatch, with the flaws that an H200 shows. KernelId 0 is the
// candidate, and 1 the baseline.
struct NoisyDevice : device::Device, device::Stopwatch {
  double launch_us[2] = {2, 2};
  double placement_us = 0.08;  // the spread between equal batches, which repeating them cannot see
  double noise_us = 0.05;
  double drift_a_run = 1;   // of the clock
  double stall_chance = 0;  // another process takes the GPU
  Random random{7};
  double slowness = 1;
  device::Info described = {.l2_bytes = 1 << 20};

  std::vector<double> time_us(const std::vector<device::Batch>& batches,
                              const std::vector<u32>& order, const device::Conditions&,
                              double) override {
    const double placed_us[] = {placement_us * gaussian(random), placement_us * gaussian(random)};
    bool is_warm[] = {false, false};
    std::vector<double> times_us;
    for (const u32 index : order) {
      const auto& [workload, repeats] = batches[index];
      double total_us = 2.3 + placed_us[index] + noise_us * gaussian(random) +
                        repeats * launch_us[static_cast<u32>(workload[0].kernel)];
      if (!std::exchange(is_warm[index], true)) total_us += 11;
      if (random.unit() < stall_chance) total_us += 2000;
      pretend_time_s += total_us * 1e-6;
      times_us.push_back(total_us * (slowness *= drift_a_run) / repeats);
    }
    return times_us;
  }

  const device::Info& info() override { return described; }
  Stopwatch* stopwatch() override { return this; }
  std::optional<std::string> cannot_run(Arch) override { return {}; }
  device::KernelId load(const cubin::Cubin&, const cubin::Kernel&) override { return {}; }
  device::Buffer allocate(u64, device::Guard, std::string_view) override { return {}; }
  device::Buffer allocate_at(device::Buffer, std::string_view) override { return {}; }
  std::optional<device::Buffer> find_variable(device::KernelId, std::string_view) override {
    return {};
  }
  void write(device::Buffer, ByteSpan) override {}
  Bytes read(device::Buffer) override { return {}; }
  void run(std::span<const device::Launch>, double) override {}
  void reset() override {}
};

Timed time_pair(NoisyDevice& device, TimingOptions options = {}) {
  options.clock_s = [] { return pretend_time_s; };
  device.slowness = 1;
  const device::Workload baseline = {{.kernel = device::KernelId{1}}};
  return time_workloads(device, {{}}, &baseline, options);
}

int count_calls(NoisyDevice& device, Call call, u64 trials = 200) {
  int count = 0;
  for (u64 seed = 0; seed < trials; ++seed)
    count += time_pair(device, {.seed = seed}).speed->call == call;
  return count;
}

TEST(Statistics, StudentsTMatchesTheTables) {
  EXPECT_NEAR(student_t(0.05, 1), 12.706, 1e-3);
  EXPECT_NEAR(student_t(0.05, 2), 4.303, 1e-3);
  EXPECT_NEAR(student_t(0.01, 5), 4.032, 1e-3);
  EXPECT_NEAR(student_t(0.001, 10), 4.587, 1e-3);
  EXPECT_NEAR(student_t(0.05, 1000), 1.962, 1e-3);
}

TEST(Statistics, IntervalMissesAsOftenAsItsRiskSays) {
  Random random(1);
  for (const std::size_t count : {4, 8, 30}) {
    int misses = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      std::vector<double> values(count);
      for (double& value : values) value = gaussian(random);
      const Estimate estimate = trimmed_mean(values, 0.05);
      misses += std::abs(estimate.centre) > estimate.margin;
    }
    EXPECT_NEAR(misses, 200, 50) << count;
  }
}

TEST(Timing, EqualKernelsAreTheSameWhereverTheyArePlaced) {
  NoisyDevice device;
  EXPECT_EQ(count_calls(device, Call::same), 200);
  device.placement_us = 1;
  EXPECT_GE(count_calls(device, Call::same, 50), 49);
}

TEST(Timing, FindsOnePercentEitherWay) {
  NoisyDevice device;
  device.launch_us[0] = 2.02;
  EXPECT_EQ(count_calls(device, Call::slower), 200);
  device.launch_us[0] = 1.98;
  EXPECT_EQ(count_calls(device, Call::faster), 200);
}

TEST(Timing, DriftAndStallsAreNoSpeedUp) {
  NoisyDevice device;
  device.drift_a_run = 1.0005;
  device.stall_chance = 0.01;
  EXPECT_GE(count_calls(device, Call::same), 198);
}

TEST(Timing, ReportsEachSideAndTheirRatio) {
  NoisyDevice device;
  device.launch_us[0] = 50;
  const Timed timed = time_pair(device, {.repeat = 3});
  EXPECT_NEAR(timed.candidate.median_us, 50, 1);
  EXPECT_NEAR(timed.baseline->median_us, 2, 0.04);
  EXPECT_NEAR(timed.speed->ratio, 25, 0.25);  // the start of a batch is in both times
  EXPECT_LT(timed.candidate.low_us, timed.candidate.median_us);
  EXPECT_GT(timed.candidate.high_us, timed.candidate.median_us);
  EXPECT_EQ(timed.candidate.repeats_us.size(), 3U);
}

TEST(Timing, OneWorkloadHasNoRatio) {
  NoisyDevice device;
  const Timed timed = time_workloads(device, {{}}, nullptr, {});
  EXPECT_NEAR(timed.candidate.median_us, 2, 0.04);
  EXPECT_FALSE(timed.baseline || timed.speed);
}

TEST(Timing, ASuiteWidensEachInterval) {
  const auto width = [](u32 comparisons) {
    NoisyDevice device;
    device.launch_us[0] = 4;  // so plain a difference that both stop after the same samples
    const auto speed = *time_pair(device, {.comparisons = comparisons}).speed;
    return speed.high - speed.low;
  };
  EXPECT_GT(width(200), 1.3 * width(1));
}

TEST(Timing, BatchesFitTheirConditions) {
  NoisyDevice device;
  EXPECT_EQ(time_pair(device, {.conditions = {.cold = true}}).candidate.launches_per_sample, 1U);
  const device::Conditions in_place = {.changed_inputs = {{.size = 100'000}}};
  EXPECT_EQ(time_pair(device, {.conditions = in_place}).candidate.launches_per_sample, 5U);
}

}  // namespace
}  // namespace workbench::timing
