#pragma once

#include <span>

#include "workload/case.hpp"

namespace workbench::workload {

// The argument for `tensormap(POINTER, shape=[M,K], box=[64,64], ...)`: a struct that holds the
// pointer and then numbers. `options` are all but the pointer. Throws BadText.
Argument tensor_map_argument(const Field& pointer, const Buffer& buffer,
                             std::span<const std::string_view> options,
                             const std::vector<Size>& sizes);

}  // namespace workbench::workload
