#include "workload/single_argument.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "workload/argument_spec.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/expression.hpp"

namespace workbench::workload {
namespace {

// Types as other languages spell them. "Not a type" helps more than "no such parameter".
bool looks_like_type(std::string_view word) {
  constexpr std::string_view others[] = {
      "i8",   "i16", "i32",      "i64",  "b32",   "b64",    "f8",    "fp8",   "fp16",    "fp32",
      "fp64", "int", "unsigned", "long", "float", "double", "int32", "int64", "float32", "float64"};
  return parse_type(word) || word == "bytes" || std::ranges::count(others, word) > 0;
}

bool is_whole_spec(std::string_view text) {
  return text == "null" || text.find_first_of(":={") != text.npos;
}

// A role or a number changes only that part of a spec.
Text changed(const Text& old, const Text& value, const Workload& workload) {
  if (parse_role(value.text)) {
    if (!is_buffer_spec(old.text))
      fail_at(value, {},
              {fmt::format("'{}' has no role to change", old.text),
               "give a whole spec, or the buffer's name before the ="});
    return {value.text + old.text.substr(old.text.find(':')), value.place, old.folder};
  }
  const bool is_pointer = std::ranges::any_of(workload.buffers, [&](const NamedBuffer& buffer) {
    return mentions(value.text, buffer.name);
  });
  const std::string_view type = trim(split(old.text, '=').front());
  if (is_whole_spec(value.text) || is_pointer || !parse_type(type)) return value;
  return {fmt::format("{}={}", type, value.text), value.place};
}

}  // namespace

std::optional<std::pair<std::string, Text>> split_single_argument(const Text& text) {
  const std::string_view whole = text.text;
  const std::size_t sign = whole.find('=');
  const std::string_view word = trim(whole.substr(0, sign));
  if (sign == whole.npos || looks_like_type(word) || !(is_name(word) || parse_unsigned(word)))
    return std::nullopt;
  return std::pair{std::string(word),
                   Text{std::string(trim(whole.substr(sign + 1))), text.place, text.folder}};
}

GivenArgument parse_single_argument(const Text& text, const std::vector<Size>& sizes,
                                    LoadedFiles& files) {
  const auto [parameter, value] = split_single_argument(text).value();
  GivenArgument given{.parameter = parameter,
                      .spec = text.text,
                      .role = parse_role(value.text),
                      .place = text.place};
  if (given.role) return given;
  if (is_whole_spec(value.text)) {
    const auto keep = [&](Buffer buffer) {
      given.buffers.push_back(std::move(buffer));
      return given.buffers.size() - 1;
    };
    given.argument = parse_argument(value, {sizes, files, given.buffers, keep});
    return given;
  }
  try {
    const bool is_literal = parse_double(value.text) || parse_element(Type::boolean, value.text);
    given.number = is_literal ? value.text : std::to_string(evaluate(value.text, sizes));
    // The parameter's type is not known yet, so 1/N could mean two things.
    if (!is_literal && contains(value.text, "/") &&
        evaluate_real(value.text, sizes) != *parse_double(given.number))
      throw BadText{
          "the division leaves a remainder",
          fmt::format("say which type is meant, as in {}=s32={} or f32=", parameter, value.text)};
  } catch (const BadText& why) {
    fail_at(text, sizes,
            is_name(value.text)
                ? BadText{why.cause,
                          "give a number, a whole spec, or a role: in, out, inout or scratch"}
                : why);
  }
  return given;
}

bool replace_argument(Workload& workload, const std::string& parameter, const Text& value) {
  if (const auto size = std::ranges::find(workload.sizes, parameter, &SizeValues::name);
      size != workload.sizes.end()) {
    size->values = {value};
    return true;
  }
  Text* spec = nullptr;
  if (const auto buffer = std::ranges::find(workload.buffers, parameter, &NamedBuffer::name);
      buffer != workload.buffers.end())
    spec = &buffer->spec;
  auto& arguments = *workload.launches[0].arguments;
  if (const auto index = parse_unsigned(parameter);
      index && *index < arguments.size() && workload.launches.size() == 1)
    spec = &arguments[*index];
  if (spec != nullptr) *spec = changed(*spec, value, workload);
  return spec != nullptr;
}

}  // namespace workbench::workload
