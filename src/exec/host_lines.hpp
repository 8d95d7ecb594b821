#pragma once

#include "artifact/record.hpp"

namespace workbench::exec {

// The innermost line of the user's own code among a live process's return addresses. It is empty
// where the program has no debug information, or addr2line is not installed.
artifact::SourceLine find_host_line(int pid, std::span<const u64> stack);

}  // namespace workbench::exec
