#pragma once

#include "base/json.hpp"
#include "bisect/bisect.hpp"

namespace workbench::report {

// For each kernel, its ranges of versions and then the answer in a sentence.
void print_bisection(const bisect::Bisection& bisection);

Json bisection_json(const bisect::Bisection& bisection);

}  // namespace workbench::report
