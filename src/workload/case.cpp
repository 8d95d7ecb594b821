#include "workload/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace workbench::workload {
namespace {

constexpr std::array<std::string_view, 4> role_names = {"in", "out", "inout", "scratch"};

}  // namespace

std::string_view name_of(Role role) { return role_names.at(static_cast<std::size_t>(role)); }

std::optional<Role> parse_role(std::string_view name) {
  for (std::size_t i = 0; i < role_names.size(); ++i)
    if (role_names[i] == name) return static_cast<Role>(i);
  return std::nullopt;
}

std::string Buffer::label() const {
  if (captured) return name;
  return name.empty() ? fmt::format("argument {}", argument) : "buffer " + name;
}

bool Argument::is_plain_bytes() const {
  return is_struct && fields.size() == size &&
         std::ranges::all_of(fields, [](const Field& field) { return field.type == Type::u8; });
}

Geometry GeometryChoice::over(const Geometry& defaults) const {
  return {grid.value_or(defaults.grid), block.value_or(defaults.block),
          shared_bytes.value_or(defaults.shared_bytes)};
}

std::string describe_sizes(const Case& which) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : which.sizes) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, ", ");
}

void Output::forget_if_all_written() {
  if (std::ranges::find(unwritten, true) == unwritten.end()) unwritten.clear();
}

}  // namespace workbench::workload
