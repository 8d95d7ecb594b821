#include "timing/timing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.hpp"
#include "base/random.hpp"
#include "timing/statistics.hpp"

namespace workbench::timing {
namespace {

// A batch should last long enough to drown the timer's step (32 ns) and its own start (2 us).
// Placing it takes the host 6 us a launch.
constexpr double batch_us = 200;
constexpr std::size_t most_batch_launches = 64;

constexpr double timer_step_us = 0.032;

// The interval of a time is widened by what changes from one process to the next. That includes
// where the buffers lie, which moved 1 us kernels by up to 65 ns on an H200.
constexpr double time_allowance = 0.01, time_allowance_us = 0.03;

// Sampling ends once the margin is this small, or is this part of the difference that was found.
constexpr double tight_margin = 0.001;
constexpr double tight_part_of_difference = 0.02;
// Failing that, it ends at a limit that grows with the length of a batch.
constexpr double limit_in_batches = 100;
constexpr double longest_limit_s = 2;
constexpr std::size_t fewest_rounds = 4, usual_rounds = 8, most_rounds = 256;

// Times in microseconds for each side: the candidate, then the baseline if there is one.
using Samples = std::vector<std::vector<double>>;

// Logarithms of the candidate's times, over the baseline's in the same round if there is one.
std::vector<double> log_ratios(const Samples& samples) {
  std::vector<double> logs;
  for (std::size_t i = 0; i < samples[0].size(); ++i)
    logs.push_back(std::log(samples[0][i] / (samples.size() == 2 ? samples[1][i] : 1)));
  return logs;
}

bool are_close(const std::vector<double>& times_us) {
  return std::ranges::max(times_us) < 2 * std::ranges::min(times_us);
}

u32 repeats_for(double time_us, const std::vector<device::Batch>& batches,
                const TimingOptions& options, u64 l2_bytes) {
  if (options.conditions.cold) return 1;  // a second repeat would find the cache warm
  u64 most = most_batch_launches;
  for (const auto& batch : batches)
    most = std::min(most, most_batch_launches / std::max<u64>(batch.workload.size(), 1));
  // Each repeat has its own copy of these, and a warm cache has to hold them all.
  u64 changed_bytes = 1;
  for (const auto& buffer : options.conditions.changed_inputs) changed_bytes += buffer.size;
  u64 copies = l2_bytes / 2 / changed_bytes;
  if (options.has_pools) copies = std::max(copies, std::min<u64>(4, (1 << 30) / changed_bytes));
  return std::clamp<double>(std::round(batch_us / time_us), 1,
                            std::max<u64>(std::min(most, copies), 1));
}

class Sampler {
 public:
  Sampler(device::Device& device, std::vector<device::Batch> batches, const TimingOptions& options)
      : stopwatch_(*device.stopwatch()),
        batches_(std::move(batches)),
        options_(options),
        l2_bytes_(device.info().l2_bytes),
        random_(options.seed) {
    size_batches();
  }

  const device::Batch& batch(std::size_t side) const { return batches_[side]; }
  double risk() const { return overall_risk / std::max(options_.comparisons, 1U); }

  Samples measure() {
    const double start_s = options_.clock_s();
    Samples samples(batches_.size());
    do {
      const Samples runs = round();
      for (std::size_t side = 0; side < samples.size(); ++side)
        samples[side].push_back(mean(runs[side]));
    } while (!is_enough(samples, options_.clock_s() - start_s));

    // A disturbance may have made close rivals look far apart when their batches were sized.
    const std::vector times_us = {median(samples[0]), median(samples.back())};
    if (batches_[0].repeats == batches_.back().repeats || !are_close(times_us)) return samples;
    set_repeats(times_us);
    return measure();
  }

 private:
  // Places each side anew, warms it up, and times them as A B B A, so that a steady drift of the
  // clocks cancels. Chance decides which side is A.
  Samples round() {
    const bool paired = batches_.size() == 2, swapped = paired && random_.below(2) == 1;
    std::vector<u32> order =
        paired ? std::vector<u32>{1, 0, 0, 1, 1, 0} : std::vector<u32>{0, 0, 0};
    if (paired && long_rounds_) order.insert(order.end(), {1, 0, 0, 1});
    std::vector<device::Batch> placed = batches_;
    if (swapped) std::swap(placed[0], placed[1]);
    const std::vector<double> runs_us =
        stopwatch_.time_us(placed, order, options_.conditions, options_.timeout_s * order.size());

    Samples runs(placed.size());
    for (std::size_t i = placed.size(); i < order.size(); ++i) runs[order[i]].push_back(runs_us[i]);
    if (swapped) std::swap(runs[0], runs[1]);
    return runs;
  }

  std::vector<double> rough_times_us() {
    std::vector<double> times_us;
    for (const auto& runs : round()) times_us.push_back(std::ranges::min(runs));
    return times_us;
  }

  void set_repeats(const std::vector<double>& times_us) {
    for (std::size_t side = 0; side < batches_.size(); ++side) {
      // Close rivals get the same count, so that a batch's start weighs the same on both.
      const double time_us = are_close(times_us) ? std::ranges::max(times_us) : times_us[side];
      batches_[side].repeats = repeats_for(time_us, batches_, options_, l2_bytes_);
    }
  }

  void size_batches() {
    std::vector<double> times_us = rough_times_us();
    set_repeats(times_us);
    // A lone short launch reads mostly as the start of its batch, so look again.
    if (batches_[0].repeats > 10 || batches_.back().repeats > 10) {
      times_us = rough_times_us();
      set_repeats(times_us);
    }
    const double longest_us = std::max(batch_us, std::ranges::max(times_us));
    limit_s_ = std::min(limit_in_batches * longest_us * 1e-6, longest_limit_s);
    // In a batch of a few launches their own noise outweighs that of placement, so the time is
    // better spent on more runs than on more warm-ups.
    long_rounds_ = batches_[0].repeats > 1 && batches_[0].repeats <= 8;
  }

  bool is_enough(const Samples& samples, double spent_s) const {
    const std::size_t rounds = samples[0].size();
    if (rounds < usual_rounds) return rounds >= fewest_rounds && spent_s > longest_limit_s;
    if (rounds >= most_rounds || spent_s > limit_s_) return true;
    const Estimate estimate = trimmed_mean(log_ratios(samples), risk());
    const double difference = samples.size() == 2 ? std::abs(estimate.centre) : 0;
    return estimate.margin <= std::max(tight_margin, tight_part_of_difference * difference);
  }

  device::Stopwatch& stopwatch_;
  std::vector<device::Batch> batches_;
  const TimingOptions& options_;
  u64 l2_bytes_;
  Random random_;
  double limit_s_ = 0;
  bool long_rounds_ = false;
};

artifact::Timing summarize(const std::vector<double>& times_us, double risk) {
  const Estimate estimate = trimmed_mean(log_ratios({times_us}), risk);
  const double median_us = median(times_us);
  const double spread = std::exp(estimate.margin + time_allowance + time_allowance_us / median_us);
  return {.median_us = median_us,
          .low_us = median_us / spread,
          .high_us = median_us * spread,
          .min_us = std::ranges::min(times_us),
          .max_us = std::ranges::max(times_us),
          .mean_us = mean(times_us),
          .stddev_us = population_stddev(times_us),
          .samples = static_cast<u32>(times_us.size())};
}

// Places the rivals anew and warms each up, then times them as A B C C B A in an order that chance
// decides. Gives the two times of each.
Samples round_of_many(device::Stopwatch& stopwatch, const std::vector<device::Batch>& batches,
                      const std::vector<std::size_t>& rivals, const TimingOptions& options,
                      Random& random) {
  std::vector<u32> order(rivals.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<u32> shuffled = order;
  for (std::size_t i = shuffled.size(); i > 1; --i)
    std::swap(shuffled[i - 1], shuffled[random.below(i)]);
  std::vector<device::Batch> placed;
  for (const u32 i : shuffled) placed.push_back(batches[rivals[i]]);
  const std::vector<u32> forth = order;
  order.insert(order.end(), forth.begin(), forth.end());
  order.insert(order.end(), forth.rbegin(), forth.rend());
  const std::vector<double> runs_us =
      stopwatch.time_us(placed, order, options.conditions, options.timeout_s * order.size());
  Samples runs(rivals.size());
  for (std::size_t i = rivals.size(); i < order.size(); ++i)
    runs[shuffled[order[i]]].push_back(runs_us[i]);
  return runs;
}

}  // namespace

Timed time_workloads(device::Device& device, const device::Workload& candidate,
                     const device::Workload* baseline, const TimingOptions& options) {
  std::vector<device::Batch> batches = {{candidate}};
  if (baseline != nullptr) batches.push_back({*baseline});
  Samples pooled(batches.size()), medians(batches.size());
  Sampler sampler(device, std::move(batches), options);
  for (u32 i = 0; i < std::max(options.repeat, 1U); ++i) {
    const Samples samples = sampler.measure();
    for (std::size_t side = 0; side < samples.size(); ++side) {
      pooled[side].insert(pooled[side].end(), samples[side].begin(), samples[side].end());
      medians[side].push_back(median(samples[side]));
    }
  }

  const auto timing_of = [&](std::size_t side) {
    artifact::Timing timing = summarize(pooled[side], sampler.risk());
    timing.launches_per_sample = sampler.batch(side).repeats * sampler.batch(side).workload.size();
    timing.repeats_us = medians[side];
    return timing;
  };
  if (baseline == nullptr) return {timing_of(0)};
  return {timing_of(0), timing_of(1),
          paired_ratio(pooled[0], pooled[1], sampler.risk(), ratio_allowance)};
}

std::vector<Raced> race_workloads(device::Device& device,
                                  const std::vector<device::Workload>& workloads,
                                  const TimingOptions& options) {
  std::vector<device::Batch> batches;
  for (const device::Workload& workload : workloads) batches.push_back({workload});
  std::vector<std::size_t> all(batches.size());
  std::iota(all.begin(), all.end(), 0);
  Random random(options.seed);
  const auto round = [&](const std::vector<std::size_t>& rivals) {
    return round_of_many(*device.stopwatch(), batches, rivals, options, random);
  };

  // A lone short launch reads mostly as the start of its batch, so then look again.
  double fastest_us = 0;
  u32 repeats = 0;
  for (int look = 0; look == 0 || (look == 1 && repeats > 10); ++look) {
    std::vector<double> times_us;
    for (const auto& runs : round(all)) times_us.push_back(std::ranges::min(runs));
    fastest_us = std::ranges::min(times_us);
    repeats = repeats_for(fastest_us, batches, options, device.info().l2_bytes);
    // The start of a batch must weigh the same on all that could win, even on one that was
    // disturbed just now. Only a batch that would be far too long gets fewer launches.
    constexpr double longest_us = 4 * batch_us;
    for (std::size_t i = 0; i < batches.size(); ++i)
      batches[i].repeats = std::clamp<double>(longest_us / times_us[i], 1, repeats);
  }

  const auto run_round = [&](const std::vector<std::size_t>& rivals) {
    const double start_s = options.clock_s();
    Round made;
    try {
      for (const auto& runs : round(rivals)) made.times_us.push_back(mean(runs));
    } catch (const Interrupted&) {
      return Round{};  // The caller sees the flag.
    }
    made.cost_s = options.clock_s() - start_s;
    return made;
  };
  const u32 races = std::max(options.comparisons, 1U);
  const double allowance = ratio_allowance + timer_step_us / (fastest_us * repeats);
  std::vector<Raced> results;
  for (const Standing& standing :
       race(batches.size(), run_round, {std::max(options.repeat, 1U), races, allowance})) {
    const device::Batch& batch = batches[results.size()];
    artifact::Timing timing = summarize(standing.times_us, overall_risk / races / batches.size());
    timing.launches_per_sample = batch.repeats * batch.workload.size();
    timing.repeats_us = {timing.median_us};
    results.push_back({standing, timing});
  }
  return results;
}

}  // namespace workbench::timing
