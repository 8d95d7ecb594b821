#pragma once

#include "workload/case.hpp"

namespace workbench::verify {

// An update in place may be so small that the tolerance would pass a kernel that did nothing. Says
// so where most of the floats that should have moved are no nearer to their aim than they started.
// Else it gives nothing.
std::string describe_missed_update(const workload::Case& which, const workload::Inputs& inputs,
                                   const workload::Outputs& got, const workload::Outputs& expected);

}  // namespace workbench::verify
