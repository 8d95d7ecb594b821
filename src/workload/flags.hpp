#pragma once

#include <string>
#include <vector>

#include "workload/case.hpp"
#include "workload/shape.hpp"

// A case as the command line that repeats it.
namespace workbench::workload {

// The flags that give the same launch and, under the same --seed, the same inputs. A case with
// several launches cannot be written as flags: it gives the --size flags for its manifest.
std::vector<std::string> flags_of(const Case& which);

// The flags that pick this case from those of its manifest.
std::vector<std::string> size_flags(const Case& which);

// The spec of one of the case's arguments, as `flags_of` writes it.
std::string to_spec(const Case& which, const Argument& argument);

}  // namespace workbench::workload
