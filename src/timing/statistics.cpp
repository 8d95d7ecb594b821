#include "timing/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace workbench::timing {
namespace {

// The weight between -t and t, where t = sqrt(degrees) tan(angle). For whole degrees of freedom it
// is a finite series in the angle's cosine.
double central_weight(double angle, unsigned degrees) {
  const bool odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0, term = odd ? cosine : 1;
  for (unsigned power = odd ? 1 : 0; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  sum *= std::sin(angle);
  return odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

}  // namespace

double student_t(double two_sided_tail, unsigned degrees_of_freedom) {
  double low = 0, high = std::numbers::pi / 2;
  for (int step = 0; step < 40; ++step) {
    const double angle = (low + high) / 2;
    (1 - central_weight(angle, degrees_of_freedom) > two_sided_tail ? low : high) = angle;
  }
  return std::sqrt(degrees_of_freedom) * std::tan(high);
}

Estimate trimmed_mean(std::vector<double> values, double risk) {
  std::ranges::sort(values);
  const std::size_t count = values.size(), cut = count / 8, kept = count - 2 * cut;
  const double centre = mean({values.begin() + cut, values.end() - cut});
  const double lowest = values[cut], highest = values[count - 1 - cut];
  for (double& value : values) value = std::clamp(value, lowest, highest);
  const double error = population_stddev(values) * std::sqrt(1.0 * count / (kept * (kept - 1)));
  return {centre, student_t(risk, kept - 1) * error};
}

artifact::Speed paired_ratio(const std::vector<double>& first, const std::vector<double>& second,
                             double risk, double allowance) {
  using Call = artifact::Speed::Call;
  std::vector<double> logs;
  for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i)
    logs.push_back(std::log(first[i] / second[i]));
  const Estimate estimate = trimmed_mean(logs, risk);
  const double ratio = std::exp(estimate.centre);
  const double spread = std::exp(estimate.margin + allowance);
  artifact::Speed speed = {ratio, ratio / spread, ratio * spread, Call::same};
  if (speed.high < 1) speed.call = Call::faster;
  if (speed.low > 1) speed.call = Call::slower;
  return speed;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double population_stddev(const std::vector<double>& values) {
  const double centre = mean(values);
  double sum = 0;
  for (const double value : values) sum += (value - centre) * (value - centre);
  return std::sqrt(sum / values.size());
}

}  // namespace workbench::timing
