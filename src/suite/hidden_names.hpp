#pragma once

#include "suite/job.hpp"

namespace workbench::suite {

// OpenPTXas is not told a kernel's name, since it has stored code for some. This builds each of its
// kernels again with the name, and marks the records of those whose code is then another.
void mark_hidden_names(std::vector<Job>& jobs);

}  // namespace workbench::suite
