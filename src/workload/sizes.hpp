#pragma once

#include "workload/workload.hpp"

namespace workbench::workload {

// Each combination of the sizes' values, the last size changing fastest. A size comes after those
// that it uses. The `outer` ones are added to each, but for those whose names are defined anew.
// Throws an Error at a value that is negative, depends on itself, or makes the cases too many.
std::vector<std::vector<Size>> combine_sizes(const std::vector<SizeValues>& sizes,
                                             std::vector<Size> outer = {});

}  // namespace workbench::workload
