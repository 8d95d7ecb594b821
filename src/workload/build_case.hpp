#pragma once

#include "workload/workload.hpp"

namespace workbench::workload {

// The case that a workload with all its arguments gives for these sizes. Its buffers are those that
// the launches use, in the order of their first use. Throws an Error with the place of a mistake.
Case build_case(const Workload& workload, const std::vector<Size>& sizes,
                const GeometryChoice& overrides, LoadedFiles& files);

}  // namespace workbench::workload
