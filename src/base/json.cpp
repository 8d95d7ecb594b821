#include "base/json.hpp"

#include <fmt/core.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace workbench {
namespace {

using rapidjson::SizeType;
using Document = rapidjson::GenericDocument<rapidjson::UTF8<>, rapidjson::CrtAllocator>;
using Value = Document::ValueType;

constexpr int deepest = 200;
rapidjson::CrtAllocator heap;

std::string_view view_of(const Value& text) { return {text.GetString(), text.GetStringLength()}; }

Value string_value(std::string_view text) {
  return {text.empty() ? "" : text.data(), static_cast<SizeType>(text.size()), heap};
}

// C++20 finds the comparisons of RapidJSON's own iterators ambiguous.
std::span<Value::Member> members_of(Value& object) {
  return {object.MemberBegin().operator->(), object.MemberCount()};
}

// Where a key stands twice the last counts, as in Python.
Value* find_member(Value& object, std::string_view key) {
  if (!object.IsObject()) return nullptr;
  const auto members = members_of(object);
  const auto last =
      std::find_if(members.rbegin(), members.rend(),
                   [&](const Value::Member& member) { return view_of(member.name) == key; });
  return last == members.rend() ? nullptr : &last->value;
}

// RapidJSON calls these by name.
// NOLINTBEGIN(readability-identifier-naming)
struct ShallowDocument : Document {
  bool StartObject() { return ++depth <= deepest && Document::StartObject(); }
  bool StartArray() { return ++depth <= deepest && Document::StartArray(); }
  bool EndObject(SizeType count) { return --depth >= 0 && Document::EndObject(count); }
  bool EndArray(SizeType count) { return --depth >= 0 && Document::EndArray(count); }

  int depth = 0;
};

struct Writer
    : rapidjson::PrettyWriter<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::ASCII<>> {
  using PrettyWriter::PrettyWriter;

  bool Double(double value) {
    if (!std::isfinite(value)) return Null();
    std::string text = fmt::format("{}", value);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    const std::string valid = valid_utf8({text, size});
    return PrettyWriter::String(valid.data(), static_cast<SizeType>(valid.size()));
  }
  bool Key(const char* text, SizeType size, bool copy) { return String(text, size, copy); }
};
// NOLINTEND(readability-identifier-naming)

// Python escapes DEL too, and writes its digits in lower case.
std::string with_pythons_escapes(std::string text) {
  for (auto at = text.find('\\'); at != text.npos; at = text.find('\\', at + 2))
    for (std::size_t digit = at + 2; text[at + 1] == 'u' && digit < at + 6; ++digit)
      text[digit] = static_cast<char>(std::tolower(text[digit]));
  for (auto at = text.find('\x7f'); at != text.npos; at = text.find('\x7f', at))
    text.replace(at, 1, "\\u007f");
  return text;
}

std::string write(const Value& value, unsigned indent) {
  rapidjson::StringBuffer buffer;
  Writer writer(buffer);
  writer.SetIndent(' ', indent);
  value.Accept(writer);
  return with_pythons_escapes({buffer.GetString(), buffer.GetSize()});
}

}  // namespace

struct JsonAccess {
  static Value& read(const Json& json) {
    static Value null;
    return json.value_ ? *static_cast<Value*>(json.value_.get()) : null;
  }

  static Value& change(Json& json) {
    if (json.value_.use_count() != 1) json.value_ = std::make_shared<Value>(read(json), heap);
    return read(json);
  }

  static Json part(const Json& whole, Value& value) {
    Json json;
    json.value_ = {whole.value_, &value};
    return json;
  }
};

namespace {
constexpr auto read = JsonAccess::read;
constexpr auto change = JsonAccess::change;
constexpr auto part = JsonAccess::part;
}  // namespace

Json::Json(bool value) : value_(std::make_shared<Value>(value)) {}
Json::Json(std::int64_t value) : value_(std::make_shared<Value>(value)) {}
Json::Json(double value) : value_(std::make_shared<Value>(value)) {}
Json::Json(std::string_view value) : value_(std::make_shared<Value>(string_value(value))) {}

Json Json::array() {
  Json json;
  change(json).SetArray();
  return json;
}

Json Json::object() { return object({}); }

Json Json::object(std::initializer_list<Member> members) {
  Json json;
  change(json).SetObject();
  for (const auto& [key, value] : members) json.set(key, value);
  return json;
}

Json& Json::set(std::string_view key, Json value) {
  Value& object = change(*this);
  if (!object.IsObject()) object.SetObject();
  if (Value* known = find_member(object, key))
    known->Swap(change(value));
  else
    object.AddMember(string_value(key), change(value), heap);
  return *this;
}

Json& Json::push(Json value) {
  Value& list = change(*this);
  if (!list.IsArray()) list.SetArray();
  list.PushBack(change(value), heap);
  return *this;
}

Json::Kind Json::kind() const {
  const Value& value = read(*this);
  if (value.IsNumber()) return value.IsInt64() ? Kind::integer : Kind::number;
  if (value.IsString()) return Kind::string;
  if (value.IsArray()) return Kind::array;
  if (value.IsObject()) return Kind::object;
  return value.IsBool() ? Kind::boolean : Kind::null;
}

bool Json::has(std::string_view key) const { return find_member(read(*this), key) != nullptr; }

Json Json::operator[](std::string_view key) const {
  Value* value = find_member(read(*this), key);
  return value != nullptr ? part(*this, *value) : Json();
}

Json Json::operator[](std::size_t index) const {
  Value& list = read(*this);
  return list.IsArray() && index < list.Size() ? part(*this, list.Begin()[index]) : Json();
}

std::vector<Json> Json::items() const {
  std::vector<Json> found;
  if (kind() != Kind::array) return found;
  for (Value& item : read(*this).GetArray()) found.push_back(part(*this, item));
  return found;
}

std::vector<Json::Member> Json::members() const {
  std::vector<Member> found;
  if (kind() != Kind::object) return found;
  for (auto& member : members_of(read(*this)))
    found.push_back({std::string(view_of(member.name)), part(*this, member.value)});
  return found;
}

std::string Json::string() const {
  return std::string(kind() == Kind::string ? view_of(read(*this)) : "");
}

bool Json::boolean() const { return read(*this).IsTrue(); }

std::int64_t Json::integer(std::int64_t fallback) const {
  if (kind() == Kind::integer) return read(*this).GetInt64();
  const double value = number(NAN);
  return std::abs(value) < 0x1p63 && value == std::trunc(value) ? static_cast<std::int64_t>(value)
                                                                : fallback;
}

double Json::number(double fallback) const {
  return is_number() ? read(*this).GetDouble() : fallback;
}

std::string Json::dump() const { return write(read(*this), 2); }

std::string Json::dump_line() const {
  const std::string lines = write(read(*this), 0);
  std::string text;
  for (const std::string_view line : split(lines, '\n'))
    text.append(line).append(line.ends_with(',') ? " " : "");
  return text;
}

Json parse_json(std::string_view text, std::string_view file) {
  constexpr unsigned flags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseFullPrecisionFlag;
  rapidjson::MemoryStream bytes(text.data(), text.size());
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> stream(bytes);
  ShallowDocument document;
  rapidjson::ParseResult result;
  auto parse = [&](Document&) {
    result = rapidjson::Reader().Parse<flags>(stream, document);
    return !result.IsError();
  };
  document.Populate(parse);
  if (document.depth > deepest)
    throw Error(file, fmt::format("values are nested more than {} deep", deepest),
                "check that this is the right file");
  if (result.IsError())
    throw Error(
        fmt::format("{}:{}", file, 1 + std::ranges::count(text.substr(0, result.Offset()), '\n')),
        fmt::format("not valid JSON: {}", GetParseError_En(result.Code())),
        "the file may be cut short; restore it or move it away");
  Json json;
  change(json).Swap(document);
  return json;
}

}  // namespace workbench
