#pragma once

#include "cli/command.hpp"
#include "hunt/journal.hpp"

namespace workbench::cli {

// Prints what the hunt in that folder has found, and gives the exit code.
int publish_hunt(const hunt::Journal& journal, const fs::path& folder, Format format);

}  // namespace workbench::cli
