#pragma once

#include <optional>
#include <vector>

#include "workload/argument.hpp"
#include "infer/usage.hpp"

namespace workbench::infer {

// Other launches for the problem that `tried` covers, in case the kernel was written for one of
// them: its tile may fix its block, or a warp may share an element. Launches that would hide a
// fault, as a single block hides a missing atomic, are left out. `crashed` is how `tried` ended.
std::vector<Geometry> other_geometries(const Usage& usage, const cubin::Kernel& kernel,
                                       const Geometry& tried, bool crashed);

// An inferred call with a length that ends within the last block, which tests the kernel's bounds.
// Only where a single integer can be the length: the sides of a matrix often must fit its tiles.
std::optional<Call> with_ragged_length(Call call);

}  // namespace workbench::infer
