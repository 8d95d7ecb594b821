#pragma once

#include "workload/manifest.hpp"

namespace workbench::workload {

// Gives each `bytes=` argument what the script's `prepare` writes to it.
void prepare_structs(const Script& script, Case& which, double timeout_s);

// Runs a Lua reference: its `prepare`, if it has one, which may change `inputs`, and then its
// `reference`. Throws an Error with the file and the line.
Outputs run_script(const Script& script, const Case& which, Inputs& inputs, double timeout_s);

}  // namespace workbench::workload
