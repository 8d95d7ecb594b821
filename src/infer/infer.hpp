#pragma once

#include <vector>

#include "workload/manifest.hpp"
#include "infer/usage.hpp"

namespace workbench::infer {

// Whether the manifest leaves nothing to guess.
bool is_fully_given(const Manifest& manifest, const cubin::Kernel& kernel);

// The calls to try, likeliest first, with whatever the manifest leaves open filled in. Nothing
// says how large a kernel's buffers must be, so a caller goes on to the next where one faults.
// With `for_timing` the first is large enough to fill a GPU.
std::vector<Call> plan_calls(const Manifest& manifest, const Usage& usage,
                             const cubin::Kernel& kernel, bool for_timing);

std::optional<device::Dim3> as_dim3(const std::optional<cubin::Shape>& shape);

inline u32 divide_up(u64 total, u64 part) { return static_cast<u32>((total + part - 1) / part); }

}  // namespace workbench::infer
