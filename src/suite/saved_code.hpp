#pragma once

#include "suite/job.hpp"

namespace workbench::suite {

// Writes each side's PTX and cubin, and a catalog kernel's source and manifest. Kernels that were
// built together share their files. Each build has a folder of its own, unless it is the only one
// and the run `is_of_one_file`.
void save_code(const std::vector<Job>& jobs, const fs::path& folder, bool is_of_one_file);

}  // namespace workbench::suite
