#pragma once

#include "verify/compare.hpp"

namespace workbench::verify {

// For outputs that agree within the tolerance: why that shows too little, or nothing. The tolerance
// may hide a whole update in place, or have been widened by a mask such as -1e9.
std::string describe_blind_spot(const Case& which, const Inputs& inputs, const Outputs& got,
                                const Outputs& expected, const Closeness& closeness);

}  // namespace workbench::verify
