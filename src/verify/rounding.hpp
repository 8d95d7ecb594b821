#pragma once

#include "verify/device_buffers.hpp"

// Whether outputs differ from a baseline's only by rounding, such as a fused multiply and add. The
// measure is how far the baseline's own results move when the last bits of its inputs do.
namespace workbench::verify {

// For each element, the result furthest from `expected` over several such runs. Empty where
// rounding cannot be the cause of that difference. Values and tolerances that the user gave are
// taken at their word.
Outputs find_reach_of_rounding(DeviceBuffers& buffers, const Subject& baseline,
                               const Inputs& inputs, const Outputs& expected,
                               const Closeness& closeness, const Difference& difference);

enum class Rounding {
  not_to_blame,
  explains_a_few,  // elements that cancel or lie near a pole; all others agree
  swamps_it,       // the kernel amplifies rounding so much that a comparison says nothing
};

Rounding weigh_rounding(const Case& which, const Inputs& inputs, const Outputs& got,
                        const Outputs& expected, const Outputs& reach, const Closeness& closeness,
                        const Difference& difference);

}  // namespace workbench::verify
