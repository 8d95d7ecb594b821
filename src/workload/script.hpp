#pragma once

#include "workload/manifest.hpp"

namespace workbench::workload {

// Runs a Lua reference: its `prepare`, if it has one, which may change `inputs`, and then its
// `reference`. Throws an Error with the file and the line.
Outputs run_script(const Script& script, const Case& which, std::vector<Bytes>& inputs,
                   double timeout_s);

}  // namespace workbench::workload
