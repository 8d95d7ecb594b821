#include "base/toml.hpp"

#include <fmt/core.h>

#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 64
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench {
namespace {

Toml convert(const toml::node& node, std::string_view key, std::string_view file) {
  Toml value{.kind = Toml::Kind::date,
             .key = std::string(key),
             .file = std::string(file),
             .line = static_cast<int>(node.source().begin.line),
             .last_line = static_cast<int>(node.source().end.line)};
  if (const auto* boolean = node.as_boolean()) {
    value.kind = Toml::Kind::boolean;
    value.integer = boolean->get() ? 1 : 0;
  } else if (const auto* integer = node.as_integer()) {
    value.kind = Toml::Kind::integer;
    value.integer = integer->get();
  } else if (const auto* number = node.as_floating_point()) {
    value.kind = Toml::Kind::number;
    value.number = number->get();
  } else if (const auto* string = node.as_string()) {
    value.kind = Toml::Kind::string;
    value.string = string->get();
  } else if (const auto* array = node.as_array()) {
    value.kind = Toml::Kind::array;
    for (const auto& item : *array) value.children.push_back(convert(item, key, file));
  } else if (const auto* table = node.as_table()) {
    value.kind = Toml::Kind::table;
    for (const auto& [name, item] : *table) value.children.push_back(convert(item, name, file));
  }
  return value;
}

const Toml& expect(const Toml& value, Toml::Kind kind, std::string_view what,
                   std::string_view example) {
  if (value.kind != kind)
    value.fail(fmt::format("'{}' needs {} here", value.key, what),
               fmt::format("write it like {}", example));
  return value;
}

// The parser limits how deep values nest, but follows the parts of a key until the stack ends. A
// key lies on one line, with no comma or equals sign between its parts unless that is in quotes.
void check_key_lengths(std::string_view text, std::string_view file) {
  constexpr int most_parts = 100;
  std::string_view quote;  // that which opened the current string
  int parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (quote.starts_with('"') && rest[0] == '\\') {
      ++at;
    } else if (!quote.empty()) {
      if (!rest.starts_with(quote)) continue;
      // The text of a long string may itself end with quotes.
      if (quote.size() > 1) at += std::min(rest.find_first_not_of(quote[0]), rest.size()) - 1;
      quote = {};
    } else if (rest[0] == '"' || rest[0] == '\'') {
      quote = rest.substr(0, rest.starts_with(std::string(3, rest[0])) ? 3 : 1);
      at += quote.size() - 1;
    } else if (rest[0] == '#') {
      at += std::min(rest.find('\n'), rest.size()) - 1;
    } else if (contains("\n,=", rest.substr(0, 1))) {
      parts = 1;
    } else if (rest[0] == '.' && ++parts > most_parts) {
      throw Error(fmt::format("{}:{}", file, 1 + std::ranges::count(text.substr(0, at), '\n')),
                  fmt::format("a key has more than {} parts", most_parts),
                  "check that this is the right file");
    }
  }
}

}  // namespace

bool Toml::as_boolean() const {
  return expect(*this, Kind::boolean, "true or false", "true, without quotes").integer != 0;
}

std::int64_t Toml::as_integer() const {
  return expect(*this, Kind::integer, "a whole number", "128, without quotes").integer;
}

double Toml::as_number() const {
  if (kind == Kind::integer) return static_cast<double>(integer);
  return expect(*this, Kind::number, "a number", "1e-5, without quotes").number;
}

const std::string& Toml::as_string() const {
  return expect(*this, Kind::string, "a string", "\"text\", in quotes").string;
}

std::vector<std::string> Toml::as_strings() const {
  std::vector<std::string> strings;
  for (const auto& item : as_array()) strings.push_back(item.as_string());
  return strings;
}

const std::vector<Toml>& Toml::as_array() const {
  return expect(*this, Kind::array, "a list", "[first, second]").children;
}

const std::vector<Toml>& Toml::as_table() const {
  return expect(*this, Kind::table, "a table", "[name], with its keys below").children;
}

const Toml* Toml::find(std::string_view name) const {
  const auto child = std::ranges::find(as_table(), name, &Toml::key);
  return child == children.end() ? nullptr : &*child;
}

void Toml::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& child : as_table())
    if (std::ranges::find(keys, child.key) == keys.end())
      child.fail(fmt::format("unknown key '{}'", child.key),
                 fmt::format("{}the keys are {}", did_you_mean(child.key, keys), join(keys, ", ")));
}

std::string Toml::place() const { return fmt::format("{}:{}", file, line); }

void Toml::fail(std::string_view cause, std::string_view hint) const {
  throw Error(place(), cause, hint);
}

Toml parse_toml(std::string_view text, std::string_view file) {
  check_key_lengths(text, file);
  try {
    return convert(toml::parse(text), "", file);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}", file, error.source().begin.line), error.description(),
                "mend the TOML on that line; strings need straight quotes");
  }
}

}  // namespace workbench
