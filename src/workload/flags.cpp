#include "workload/flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/expression.hpp"

namespace workbench::workload {
namespace {

std::string element_text(Type type, u64 bits) {
  if (!is_float(type) && !is_signed(type) && bits <= UINT32_MAX) return std::to_string(bits);
  std::string text = format_element(type, bits);
  // The shortest digits of a float can round to its neighbour on the way through a double.
  return !is_float(type) || parse_element(type, text) == bits
             ? text
             : fmt::format("{}", float_value(type, bits));
}

std::string elements_text(const Buffer& buffer) {
  const std::string_view type = name_of(buffer.type);
  if (!buffer.file.empty()) return fmt::format("{}@{}", buffer.is_retyped ? type : "", buffer.file);
  if (buffer.given) {
    std::vector<std::string> values;
    for (u64 i = 0; i < buffer.count; ++i)
      values.push_back(element_text(buffer.type, load(buffer.type, *buffer.given, i)));
    return fmt::format("{}={}", type, join(values, ","));
  }
  std::string text = fmt::format("{}[{}]", type, buffer.count);
  if (buffer.is_poisoned()) return text;
  const Pattern used = suits(buffer.pattern, buffer.type) ? buffer.pattern : Pattern::usual;
  if (buffer.range && takes_range(used))
    text += fmt::format("~{}..{}", element_text(buffer.type, buffer.range->low),
                        element_text(buffer.type, buffer.range->high));
  for (const auto& [pattern, name] : pattern_names)
    if (pattern == used) text += fmt::format(":{}", name);
  return text;
}

std::string buffer_spec(const Buffer& buffer) {
  return fmt::format("{}:{}{}", name_of(buffer.role), elements_text(buffer),
                     buffer.is_unordered && buffer.is_compared() ? ":unordered" : "");
}

bool has_own_baseline_arguments(const Case& which) {
  return !std::ranges::equal(which.launches, which.launches_of_baseline(), {}, &Launch::arguments,
                             &Launch::arguments);
}

// For each buffer, the name that pointers know it by; empty where it can be written out in place.
std::vector<std::string> names_needed(const Case& which) {
  std::vector<int> uses(which.buffers.size());
  const bool names_all = has_own_baseline_arguments(which);
  for (const auto* launches : {&which.launches, &which.baseline_launches})
    for (const Launch& launch : *launches)
      for (const Argument& argument : launch.arguments)
        for (const Field& field : argument.fields)
          if (field.buffer && (names_all || launches == &which.launches))
            uses[*field.buffer] += names_all || field.bits != 0 ? 2 : 1;

  std::vector<std::string> names(uses.size());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] < 2) continue;
    std::string name =
        is_name(which.buffers[i].name) ? which.buffers[i].name : fmt::format("b{}", i);
    while (std::ranges::count(names, name) > 0) name += '_';
    names[i] = name;
  }
  return names;
}

class SpecWriter {
 public:
  explicit SpecWriter(const Case& which) : case_(which), names_(names_needed(which)) {}

  void add_buffer_flags(std::vector<std::string>& flags) const {
    for (std::size_t i = 0; i < names_.size(); ++i)
      if (!names_[i].empty())
        flags.insert(flags.end(), {"--buffer", names_[i] + "=" + buffer_spec(case_.buffers[i])});
  }

  std::string spec(const Argument& argument) const {
    if (argument.size == 0)
      return element_text(argument.fields.at(0).type, argument.fields[0].bits);
    if (!argument.is_struct) return spec(argument.fields.at(0));
    if (!argument.is_plain_bytes()) return struct_spec(argument);
    std::string text = "bytes=";
    for (const Field& field : argument.fields) text += fmt::format("{:02x}", field.bits);
    return text;
  }

 private:
  std::string spec(const Field& field) const {
    if (!field.buffer)
      return fmt::format("{}={}", name_of(field.type), element_text(field.type, field.bits));
    const Buffer& buffer = case_.buffers[*field.buffer];
    const std::string& name = names_[*field.buffer];
    if (name.empty()) return buffer_spec(buffer);
    if (field.bits == 0) return name;
    return field.bits % size_of(buffer.type) == 0
               ? fmt::format("{}+{}", name, field.bits / size_of(buffer.type))
               : fmt::format("{}+{} bytes", name, field.bits);
  }

  std::string struct_spec(const Argument& argument) const {
    const bool is_packed = std::ranges::any_of(argument.fields, [&](const Field& field) {
      return field.offset % size_of(field.type) != 0 || argument.size % size_of(field.type) != 0;
    });
    std::vector<std::string> parts;
    u32 end = 0, widest = 1;
    // A gap that is smaller than the alignment comes by itself.
    const auto pad_to = [&](u32 offset, u32 alignment) {
      if (offset - end >= (is_packed ? 1 : alignment))
        parts.push_back(fmt::format("pad[{}]", offset - end));
    };
    for (const Field& field : argument.fields) {
      pad_to(field.offset, size_of(field.type));
      parts.push_back(spec(field));
      end = field.offset + size_of(field.type);
      widest = std::max(widest, size_of(field.type));
    }
    pad_to(argument.size, widest);
    return fmt::format("{}{{{}}}", is_packed ? "packed" : "", join(parts, ", "));
  }

  const Case& case_;
  std::vector<std::string> names_;
};

void add_geometry_flags(std::vector<std::string>& flags, const std::string& prefix,
                        const GeometryChoice& geometry, const GeometryChoice& implied) {
  if (geometry.grid && geometry.grid != implied.grid)
    flags.insert(flags.end(), {prefix + "grid", format_dim3(*geometry.grid)});
  if (geometry.block && geometry.block != implied.block)
    flags.insert(flags.end(), {prefix + "block", format_dim3(*geometry.block)});
  if (const u32 bytes = geometry.shared_bytes.value_or(0);
      bytes != implied.shared_bytes.value_or(0))
    flags.insert(flags.end(), {prefix + "shared", std::to_string(bytes)});
}

}  // namespace

std::vector<std::string> flags_of(const Case& which) {
  if (which.is_captured) return {};
  if (which.launches.size() != 1 || which.baseline_launches.size() > 1) return size_flags(which);
  const Launch &launch = which.launches[0], &baseline = which.launches_of_baseline()[0];
  const SpecWriter writer(which);
  std::vector<std::string> flags;
  add_geometry_flags(flags, "--", launch.geometry, {});
  if (launch.cluster) flags.insert(flags.end(), {"--cluster", format_dim3(*launch.cluster)});
  writer.add_buffer_flags(flags);
  for (const Argument& argument : launch.arguments)
    flags.insert(flags.end(), {"--arg", writer.spec(argument)});
  add_geometry_flags(flags, "--baseline-", baseline.geometry, launch.geometry);
  if (has_own_baseline_arguments(which))
    for (const Argument& argument : baseline.arguments)
      flags.insert(flags.end(), {"--baseline-arg", writer.spec(argument)});
  return flags;
}

std::vector<std::string> size_flags(const Case& which) {
  std::vector<std::string> flags;
  for (const auto& [name, value] : which.sizes)
    flags.insert(flags.end(), {"--size", fmt::format("{}={}", name, value)});
  return flags;
}

std::string to_spec(const Case& which, const Argument& argument) {
  return SpecWriter(which).spec(argument);
}

}  // namespace workbench::workload
