#pragma once

#include "ptx/module.hpp"

namespace workbench::ptx {

// Gives each name in an operand its kind and index, by the scopes around it, and fills in
// Function::variables. `parse` does this; do it again after changing a module.
void bind_names(Module& module);

}  // namespace workbench::ptx
