#pragma once

#include <optional>
#include <vector>

#include "workload/manifest.hpp"

namespace workbench::workload {

// What goes into a case and, where there is a reference, what must come out.
struct Data {
  Inputs inputs;
  std::optional<Outputs> expected;
};

// Generates the inputs and evaluates the reference. Throws an Error with the file and the line
// where the reference fails, runs past the time limit, or expects nothing that could be checked.
Data make_data(const Manifest& manifest, const Case& which, double timeout_s);

// Throws an Error where the manifest's .npy files do not fit the case's outputs.
void check_expected_arrays(const Manifest& manifest, const Case& which);

// Whether these outputs could tell a kernel that works from one that does nothing: some element
// was written or changed, and is not NaN.
bool has_informative_output(const Case& which, const Inputs& inputs, const Outputs& outputs);

}  // namespace workbench::workload
