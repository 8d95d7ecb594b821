#pragma once

#include "stress/stress.hpp"

namespace workbench::report {

// What runs where, before the first pass.
std::string stress_opening(const stress::StressResult& result);
// One line, for a terminal.
std::string stress_status(const stress::StressResult& result);
std::string stress_flip(const stress::Flip& flip, u64 seed);
void print_stress_summary(const stress::StressResult& result);

}  // namespace workbench::report
