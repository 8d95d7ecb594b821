#pragma once

#include "verify/device_buffers.hpp"

namespace workbench::verify {

// The inputs behind one wrong element, as "argument 1[4] = -100, argument 1[5] = -200". Nothing
// says which they are, so this finds them by experiment: it changes half of a buffer, sees whether
// the element moves in any of the subjects, and halves again. It gives up after half a second.
std::string inputs_behind(DeviceBuffers& buffers, const Inputs& inputs,
                          const std::vector<const Subject*>& subjects,
                          const Difference& difference);

}  // namespace workbench::verify
