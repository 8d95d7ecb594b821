#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "workload/case.hpp"

namespace workbench::verify {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr std::optional<double> unwritten;

using Elements = std::vector<std::optional<double>>;

inline workload::Output output_of(const Elements& elements,
                                  workload::Type type = workload::Type::f32) {
  workload::Output output{Bytes(elements.size() * size_of(type))};
  for (u64 i = 0; i < elements.size(); ++i) {
    const double value = elements[i].value_or(0);
    store(type, output.bytes, i,
          is_float(type) ? float_bits(type, value) : static_cast<u64>(std::llround(value)));
    output.unwritten.push_back(!elements[i]);
  }
  output.forget_if_all_written();
  return output;
}

}  // namespace workbench::verify
