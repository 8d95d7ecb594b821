#pragma once

#include <string>

#include "workload/workload.hpp"

// Grids, blocks and shared memory, from text and to text.
namespace workbench::workload {

// "X[,Y[,Z]]". Throws an Error at `place`.
device::Dim3 parse_dim3(std::string_view text, std::string_view place,
                        const std::vector<Size>& sizes = {});
std::string format_dim3(device::Dim3 shape);

GeometryChoice evaluate_geometry(const LaunchText& launch, const std::vector<Size>& sizes);

}  // namespace workbench::workload
