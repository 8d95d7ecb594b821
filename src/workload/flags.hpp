#pragma once

#include <string>
#include <vector>

#include "workload/case.hpp"

// A case as the command line that repeats it.
namespace workbench::workload {

// The flags that give the same launch and, under the same --seed, the same inputs. A case with
// several launches cannot be written as flags: it gives the --size flags for its manifest.
std::vector<std::string> flags_of(const Case& which);

// The spec of one of the case's arguments, as `flags_of` writes it.
std::string to_spec(const Case& which, const Argument& argument);

// "X[,Y[,Z]]".
device::Dim3 parse_dim3(std::string_view text, std::string_view place);
std::string format_dim3(device::Dim3 shape);

}  // namespace workbench::workload
