#pragma once

#include "interp/machine.hpp"

namespace workbench::interp {

// Where each of a kernel's parameters starts, and then where the last ends.
std::vector<u32> parameter_offsets(const ptx::Function& kernel);

// Runs every thread to its end, or throws a Fault.
void run_launch(Program& program, const ptx::Function& kernel, Memory& memory,
                const device::Launch& launch, double deadline_s);

}  // namespace workbench::interp
