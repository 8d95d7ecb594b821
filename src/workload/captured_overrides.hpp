#pragma once

#include "workload/overrides.hpp"

namespace workbench::workload {

// As `apply_overrides`, where the manifest or the baseline is a captured launch.
void override_captured(const Overrides& overrides, Manifest& manifest, const Manifest* baseline);

// Has a source file take the call of a captured launch, whose kernel becomes its baseline.
void take_captured_call(Manifest& rewrite, const fs::path& captured);

}  // namespace workbench::workload
