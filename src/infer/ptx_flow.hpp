#pragma once

#include "infer/ptx_reader.hpp"
#include "infer/usage.hpp"

namespace workbench::infer {

// Follows each parameter through the kernel, in one pass from top to bottom.
std::vector<ParameterUsage> follow_parameters(const PtxKernel& kernel);

}  // namespace workbench::infer
