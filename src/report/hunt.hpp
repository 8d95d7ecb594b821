#pragma once

#include "hunt/journal.hpp"

namespace workbench::report {

// One line.
std::string progress_of(const hunt::Journal& journal);

void print_hunt(const hunt::Journal& journal, const fs::path& folder);

}  // namespace workbench::report
