#pragma once

#include "interp/machine.hpp"

namespace workbench::interp {

using Special = Value (*)(const Thread&);

// For a name such as "%tid.x". Null for one that is not known.
Special find_special(std::string_view name);

}  // namespace workbench::interp
