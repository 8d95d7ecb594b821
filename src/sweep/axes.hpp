#pragma once

#include "workload/workload.hpp"

// What a sweep varies, and the points that this makes.
namespace workbench::sweep {

inline constexpr std::size_t most_points = 1024, most_combinations = 1'000'000;

struct Axis {
  std::string name;  // TILE, block, env:LEVEL
  std::vector<std::string> values;
  bool is_only_size = false;  // it was typed as size:NAME
};

// One value of each axis.
using Values = std::vector<std::string>;

// Each text is NAME=V[,V...]. Throws an Error that names --vary.
std::vector<Axis> parse_axes(const std::vector<std::string>& texts);

// The combinations for which all conditions hold, the last axis changing fastest. A condition may
// use the axes and `sizes`. Throws an Error where none is left, or too many.
std::vector<Values> combine(const std::vector<Axis>& axes,
                            const std::vector<std::string>& conditions,
                            const std::vector<workload::SizeValues>& sizes);

// Those of the values that can be sizes.
std::vector<workload::Size> sizes_of(const std::vector<Axis>& axes, const Values& values);

// "TILE=16 block=128".
std::string label_of(const std::vector<Axis>& axes, const Values& values);

}  // namespace workbench::sweep
