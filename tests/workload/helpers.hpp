#pragma once

#include "support/support.hpp"
#include "workload/flags.hpp"
#include "workload/overrides.hpp"

namespace workbench::workload {

// Pairs of a flag and its value, as `run` takes them.
Overrides overrides_of(const std::vector<std::string>& flags);

// Writes NAME.toml with a source beside it, and reads it.
Manifest manifest_of(const std::string& text, const std::string& name = "k");

// The first case of a bare file under these flags.
Case first_case(const std::vector<std::string>& flags, u64 seed = 1);

}  // namespace workbench::workload
