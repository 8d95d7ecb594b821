#pragma once

#include "workload/manifest.hpp"

namespace workbench::workload {

bool is_python(const Script& script);

// Has a Python that stays running call the file's `prepare`, if it has one, which may change
// `inputs`, and then its `reference`. Throws an Error with the user's traceback.
Outputs run_python(const Script& script, const Case& which, Inputs& inputs, double timeout_s);

}  // namespace workbench::workload
