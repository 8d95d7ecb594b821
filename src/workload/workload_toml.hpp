#pragma once

#include "base/toml.hpp"
#include "workload/workload.hpp"

namespace workbench::workload {

// The keys that may stand at the top of a manifest.
const std::vector<std::string>& manifest_keys();

// The sizes, buffers and launches of a manifest. The files that its specs name are in `folder`.
Workload read_workload(const Toml& root, const fs::path& folder);

}  // namespace workbench::workload
