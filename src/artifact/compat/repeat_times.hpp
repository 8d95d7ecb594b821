#pragma once

#include "artifact/record.hpp"

// forge-workbench's times: one figure in milliseconds for each --repeat, and their statistics.
namespace workbench::artifact {

std::vector<double> runs_ms(const Timing& timing);
Json statistics_json(const std::vector<double>& values);

// Only a repeated run gets an interval.
Timing timing_from_repeats(const Json& statistics);

}  // namespace workbench::artifact
