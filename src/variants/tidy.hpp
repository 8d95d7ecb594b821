#pragma once

#include "ptx/module.hpp"

namespace workbench::variants {

// Takes out all that the kernel's results cannot depend on, passes on the copies and constants that
// edits brought in, and numbers the registers anew. Statements keep their lines.
void tidy(ptx::Module& module, std::string_view entry);

}  // namespace workbench::variants
