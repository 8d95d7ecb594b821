#pragma once

#include <vector>

#include "artifact/record.hpp"

namespace workbench::timing {

// The t beyond which, on either side, Student's distribution has that much of its weight.
double student_t(double two_sided_tail, unsigned degrees_of_freedom);

struct Estimate {
  double centre = 0;
  double margin = 0;  // half of its interval
};

// The mean without the highest and the lowest eighth, so that a disturbed sample neither moves it
// nor hides a difference. The interval (Tukey and McLaughlin's) misses the true value with
// probability `risk`. It needs two values.
Estimate trimmed_mean(std::vector<double> values, double risk);

// The first's time over the second's, taken within each round that both have. The interval is
// widened by `allowance`, a share of the ratio.
artifact::Speed paired_ratio(const std::vector<double>& first, const std::vector<double>& second,
                             double risk, double allowance);

double median(std::vector<double> values);
double mean(const std::vector<double>& values);
double population_stddev(const std::vector<double>& values);

}  // namespace workbench::timing
