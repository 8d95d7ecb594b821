#pragma once

#include "verify/rig.hpp"

namespace workbench::verify {

enum class Rounding {
  not_to_blame,
  explains_a_few,  // elements that cancel or lie near a pole; all others agree
  swamps_it,       // the kernel amplifies rounding so much that a comparison says nothing
};

// Whether floats differ from the baseline's only by rounding, such as a fused multiply and add. The
// measure is how far the baseline's own results move when the last bits of its inputs do.
// Values and tolerances that the user gave are taken at their word.
Rounding weigh_rounding(Rig& rig, const Subject& baseline, const workload::Outputs& got,
                        const workload::Outputs& expected, const workload::Rules& rules,
                        const workload::Difference& difference);

}  // namespace workbench::verify
