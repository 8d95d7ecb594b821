#include "workload/argument_spec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "device/tensor_map.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/expression.hpp"
#include "workload/tensor_map_spec.hpp"

namespace workbench::workload {
namespace {

constexpr std::string_view tensor_map_start = "tensormap(";

struct Value {
  Argument argument;
  u32 alignment = 1;
};

Value scalar(const Field& field) { return {{size_of(field.type), {field}}, size_of(field.type)}; }

u64 aligned(u64 offset, u32 alignment) { return (offset + alignment - 1) / alignment * alignment; }

u32 checked_size(u64 bytes) {
  if (bytes > largest_struct_bytes)
    throw BadText{
        "the struct is too large",
        fmt::format("a kernel takes at most {} bytes of parameters", largest_struct_bytes)};
  return static_cast<u32>(bytes);
}

Value hex_bytes(std::string_view digits) {
  Value value{{.size = checked_size(digits.size() / 2), .is_struct = true}};
  for (u32 at = 0; at < digits.size() || at == 0; at += 2) {
    const auto byte = parse_unsigned(fmt::format("0x{}", digits.substr(at, 2)));
    if (!byte || at + 2 > digits.size())
      throw BadText{"not whole bytes in hex",
                    "give two hex digits for each byte, as in bytes=01ff"};
    value.argument.fields.push_back({at / 2, Type::u8, *byte});
  }
  return value;
}

// It has no size until it meets its parameter.
std::optional<Value> untyped_number(std::string_view text) {
  for (const Type type : {Type::u64, Type::s64, Type::f64})
    if (const auto bits = parse_element(type, text))
      return Value{{.fields = {{.type = type, .bits = *bits}}}};
  return std::nullopt;
}

// What stands before a pointer's offset.
std::string_view base_of(std::string_view pointer) {
  return trim(pointer.substr(0, pointer.find_first_of("+-")));
}

class ArgumentParser {
 public:
  ArgumentParser(const Scope& scope, const fs::path& folder) : scope_(scope), folder_(folder) {}

  Value parse(std::string_view spec, int depth) const {
    if (spec == "null") return scalar({});
    if (const auto number = untyped_number(spec)) {
      if (depth > 0)
        throw BadText{"a number in a struct needs its type",
                      fmt::format("write it like s32={}", spec)};
      return *number;
    }
    if (spec.starts_with(tensor_map_start)) return tensor_map(spec);
    if (is_buffer_spec(spec))
      return scalar(
          {.buffer = scope_.place_buffer(parse_buffer(spec, scope_.sizes, folder_, scope_.files))});
    const std::size_t sign = spec.find_first_of("{=");
    if (sign == spec.npos) return pointer(spec);

    const std::string_view word = trim(spec.substr(0, sign)), rest = trim(spec.substr(sign + 1));
    if (spec[sign] == '{') {
      if (!(word.empty() || word == "packed") || !rest.ends_with('}'))
        throw BadText{"not a struct", "put its fields in braces, as in '{in:f32[256], s32=256}'"};
      return structure(rest.substr(0, rest.size() - 1), !word.empty(), depth + 1);
    }
    if (word == "bytes") return hex_bytes(rest);
    const Type type = require_type(word);
    if (split_outside_brackets(rest).size() > 1) fail_not_an_argument();
    return scalar({.type = type, .bits = evaluate_element(type, rest, scope_.sizes)});
  }

 private:
  bool names_buffer(std::string_view name) const {
    return std::ranges::count(scope_.buffer_names, name) > 0;
  }

  Value pointer(std::string_view spec) const {
    const std::string_view name = base_of(spec);
    if (!is_name(name)) fail_not_an_argument();
    if (std::ranges::count(scope_.sizes, name, &Size::name) > 0)
      throw BadText{"a size needs the parameter's type", fmt::format("write it like s32={}", spec)};
    if (!names_buffer(name))
      throw BadText{
          fmt::format("there is no buffer '{}'", name),
          fmt::format("{}define it under [buffers] in a manifest, or with --buffer {}=SPEC",
                      did_you_mean(name, scope_.buffer_names), name)};
    const std::size_t index = scope_.find_buffer(name);
    const Buffer& buffer = scope_.buffers[index];

    constexpr std::string_view in_bytes = " bytes";
    std::string_view offset = spec.substr(name.size());
    const u64 unit = offset.ends_with(in_bytes) ? 1 : size_of(buffer.type);
    if (offset.ends_with(in_bytes)) offset.remove_suffix(in_bytes.size());
    const s64 steps = evaluate(fmt::format("0{}", offset), scope_.sizes);
    // A pointer to the very end is how a range's end is passed.
    if (steps < 0 || static_cast<u64>(steps) > buffer.size_bytes() / unit)
      throw BadText{fmt::format("it points outside {}, which has {}", name,
                                count_of(buffer.count, "element")),
                    fmt::format("keep the offset, now {}, from 0 to {}, or lengthen the buffer",
                                steps, buffer.size_bytes() / unit)};
    return scalar({.bits = static_cast<u64>(steps) * unit, .buffer = index});
  }

  Value tensor_map(std::string_view spec) const {
    if (!spec.ends_with(')'))
      throw BadText{"the tensor map has no closing bracket", "end it with )"};
    spec.remove_prefix(tensor_map_start.size());
    const auto parts = split_outside_brackets(spec.substr(0, spec.size() - 1));
    const Field start =
        (is_buffer_spec(parts[0]) && !parts[0].starts_with(tensor_map_start) ? parse(parts[0], 0)
                                                                             : pointer(parts[0]))
            .argument.fields[0];
    if (!start.buffer) fail_not_an_argument();
    return {tensor_map_argument(start, scope_.buffers[*start.buffer], std::span(parts).subspan(1),
                                scope_.sizes),
            device::tensor_map_alignment};
  }

  bool starts_field(std::string_view part) const {
    return part == "null" || part.starts_with("pad[") || is_buffer_spec(part) ||
           part.find_first_of("{=") != part.npos || names_buffer(base_of(part));
  }

  // The commas in a buffer's list of values end no field.
  std::vector<std::string> fields_of(std::string_view text) const {
    std::vector<std::string> fields;
    for (const std::string_view part : split_outside_brackets(text)) {
      const bool is_in_list = !fields.empty() && is_buffer_spec(fields.back()) &&
                              fields.back().find_first_of("=@") != std::string::npos;
      if (is_in_list && !starts_field(part))
        fields.back().append(",").append(part);
      else
        fields.emplace_back(part);
    }
    return fields;
  }

  Value padding(std::string_view spec) const {
    const s64 bytes =
        spec.ends_with(']') ? evaluate(spec.substr(4, spec.size() - 5), scope_.sizes) : -1;
    if (bytes < 0) throw BadText{"the padding is not a number of bytes", "write it like pad[4]"};
    return {{.size = checked_size(bytes)}};
  }

  Value structure(std::string_view text, bool is_packed, int depth) const {
    if (depth > deepest_expression)
      throw BadText{fmt::format("it is nested over {} deep", deepest_expression),
                    "list the fields in one struct, with pad[N] between them"};
    Value whole{{.is_struct = true}};
    u32& size = whole.argument.size;
    for (const std::string& spec : fields_of(text)) {
      const Value member = spec.starts_with("pad[") ? padding(spec) : parse(spec, depth);
      const u32 alignment = is_packed ? 1 : member.alignment;
      const u64 start = aligned(size, alignment);
      size = checked_size(start + member.argument.size);
      whole.alignment = std::max(whole.alignment, alignment);
      for (const Field& field : member.argument.fields)
        whole.argument.fields.emplace_back(field).offset += start;
    }
    size = checked_size(aligned(size, whole.alignment));
    if (size == 0)
      throw BadText{"the struct is empty", "in C++ an empty struct takes a byte: write bytes=00"};
    return whole;
  }

  const Scope& scope_;
  const fs::path& folder_;
};

}  // namespace

Argument parse_argument(const Text& spec, const Scope& scope) {
  try {
    return ArgumentParser(scope, spec.folder).parse(trim(spec.text), 0).argument;
  } catch (const BadText& why) {
    fail_at(spec, scope.sizes, why);
  }
}

}  // namespace workbench::workload
