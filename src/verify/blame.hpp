#pragma once

#include "verify/rig.hpp"

namespace workbench::verify {

// The inputs behind one wrong element, as "argument 1[4] = -100, argument 1[5] = -200". Nothing
// says which they are, so this finds them by experiment: it changes half of a buffer, sees whether
// the element moves in any of the subjects, and halves again. It gives up after about a second.
std::string inputs_behind(Rig& rig, const std::vector<Subject>& subjects, std::size_t argument,
                          u64 index);

}  // namespace workbench::verify
