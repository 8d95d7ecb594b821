#pragma once

#include "infer/plan.hpp"

namespace workbench::infer {

// For a kernel that the emulator cannot run, or from which it learned nothing: a thread for each
// element, and buffers with room to spare. Two builds of one source can be held to any call that
// the baseline takes. An edit passes only in a grid that the user gave.
Plan plan_blindly(const Request& request, const Call& call);

}  // namespace workbench::infer
