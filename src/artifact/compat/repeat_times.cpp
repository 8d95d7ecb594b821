#include "artifact/compat/repeat_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "artifact/read_record.hpp"

namespace workbench::artifact {
namespace {

constexpr double us_per_ms = 1000;

// Student's t for a two-sided 95% interval, rounded up past the end of the table.
double student_t(u32 degrees_of_freedom) {
  constexpr std::array table = {12.71, 4.31, 3.19, 2.78, 2.58, 2.45, 2.37, 2.31, 2.27, 2.23};
  return table.at(std::min<std::size_t>(degrees_of_freedom, table.size()) - 1);
}

}  // namespace

std::vector<double> runs_ms(const Timing& timing) {
  std::vector<double> runs = timing.repeats_us;
  if (runs.empty()) runs.push_back(timing.median_us);
  for (double& run : runs) run /= us_per_ms;
  return runs;
}

Json statistics_json(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return Json::object({{"min", std::ranges::min(values)},
                       {"max", std::ranges::max(values)},
                       {"mean", mean},
                       {"stddev", std::sqrt(squares / count)},
                       {"n", values.size()}});
}

Timing timing_from_repeats(const Json& statistics) {
  Timing timing;
  timing.median_us = timing.mean_us = us_per_ms * statistics["mean"].number();
  timing.stddev_us = us_per_ms * statistics["stddev"].number(NAN);
  timing.samples = count_from_json(statistics["n"]);
  if (timing.samples < 2) return timing;
  const u32 degrees = timing.samples - 1;
  const double margin = student_t(degrees) * timing.stddev_us / std::sqrt(degrees);
  timing.low_us = std::max(0.0, timing.mean_us - margin);
  timing.high_us = timing.mean_us + margin;
  return timing;
}

}  // namespace workbench::artifact
