#pragma once

#include "infer/plan.hpp"

namespace workbench::infer {

// With a reference the arguments are given, and each side only has to find its launch. Nothing
// where the candidate cannot be understood.
std::optional<Plan> plan_for_reference(const Request& request, const Call& call);

}  // namespace workbench::infer
