#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace workbench {

// A JSON value whose objects keep their order. Reading is forgiving: a missing key or element is
// null, and a value of another kind reads as the fallback. It is a handle on a RapidJSON value:
// copies and parts share it until one of them is changed.
class Json {
 public:
  enum class Kind { null, boolean, integer, number, string, array, object };
  struct Member;

  Json() = default;
  Json(std::nullptr_t) : Json() {}
  Json(bool value);
  Json(std::int64_t value);
  Json(double value);
  Json(std::string_view value);
  Json(const char* value) : Json(std::string_view(value)) {}
  Json(const std::string& value) : Json(std::string_view(value)) {}
  template <std::integral T>
  Json(T value) : Json(static_cast<std::int64_t>(value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& values) : Json(array()) {
    for (const auto& value : values) push(value);
  }

  static Json array();
  static Json object();
  static Json object(std::initializer_list<Member> members);

  // These turn null into an object or an array, and return *this.
  Json& set(std::string_view key, Json value);
  Json& push(Json value);

  Kind kind() const;
  bool is_null() const { return kind() == Kind::null; }
  bool is_number() const { return kind() == Kind::integer || kind() == Kind::number; }
  bool has(std::string_view key) const;
  Json operator[](std::string_view key) const;
  Json operator[](std::size_t index) const;
  std::vector<Json> items() const;
  std::vector<Member> members() const;
  std::string string() const;
  bool boolean() const;
  std::int64_t integer(std::int64_t fallback = 0) const;
  double number(double fallback = 0) const;

  // Laid out as by Python's json.dumps: ASCII only, indented by 2 or on one line, no final newline.
  // NaN and infinities become null, which every reader accepts.
  std::string dump() const;
  std::string dump_line() const;

 private:
  friend struct JsonAccess;
  std::shared_ptr<void> value_;  // empty for null
};

struct Json::Member {
  std::string key;
  Json value;
};

// Takes a BOM, and Python's NaN and Infinity. Throws an Error with `file` and the line; values
// nested more than 200 deep are refused.
Json parse_json(std::string_view text, std::string_view file);

}  // namespace workbench
