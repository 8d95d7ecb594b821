#include "workload/shape.hpp"

#include <fmt/core.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/expression.hpp"

namespace workbench::workload {
namespace {

u32 evaluate_within(std::string_view expression, const std::vector<Size>& sizes, s64 least) {
  const s64 value = evaluate(expression, sizes);
  if (value < least || value > INT32_MAX)
    throw BadText{fmt::format("it comes to {}", value),
                  fmt::format("keep it from {} to 2^31 - 1{}", least,
                              contains(expression, "/") ? "; ceil_div(N, 256) rounds up" : "")};
  return static_cast<u32>(value);
}

}  // namespace

device::Dim3 parse_dim3(std::string_view text, std::string_view place,
                        const std::vector<Size>& sizes) {
  std::array<u32, 3> axes = {1, 1, 1};
  const auto parts = split_outside_brackets(text);
  const auto refusal = [&] {
    return Error(place, fmt::format("'{}' is not a shape", text),
                 "give one to three numbers above 0, such as 256 or 16,16");
  };
  if (parts.size() > axes.size()) throw refusal();
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    try {
      axes[axis] = evaluate_within(parts[axis], sizes, 1);
    } catch (const BadText& why) {
      const bool is_arithmetic =
          is_name(parts[axis]) || parts[axis].find_first_of("+-*/%(<>", 1) != text.npos;
      if (!is_arithmetic) throw refusal();
      fail_at({std::string(parts[axis]), std::string(place)}, sizes, why);
    }
  }
  return {axes[0], axes[1], axes[2]};
}

std::string format_dim3(device::Dim3 shape) {
  if (shape.z != 1) return fmt::format("{},{},{}", shape.x, shape.y, shape.z);
  return shape.y != 1 ? fmt::format("{},{}", shape.x, shape.y) : std::to_string(shape.x);
}

GeometryChoice evaluate_geometry(const LaunchText& launch, const std::vector<Size>& sizes) {
  GeometryChoice geometry;
  if (launch.grid) geometry.grid = parse_dim3(launch.grid->text, launch.grid->place, sizes);
  if (launch.block) geometry.block = parse_dim3(launch.block->text, launch.block->place, sizes);
  try {
    if (launch.shared_bytes)
      geometry.shared_bytes = evaluate_within(launch.shared_bytes->text, sizes, 0);
  } catch (const BadText& why) {
    fail_at(*launch.shared_bytes, sizes, why);
  }
  return geometry;
}

}  // namespace workbench::workload
