#pragma once

#include "infer/usage.hpp"
#include "sass/disassembly.hpp"

namespace workbench::infer {

// Adds what a listing shows to the little that a cubin declares: the axes that the kernel indexes
// by, and which parameters are floats or 64-bit lengths.
void refine_usage(workload::Usage& usage, const sass::Listing& listing, const cubin::Kernel& kernel);

}  // namespace workbench::infer
