#include "workload/element.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/text.hpp"

namespace workbench::workload {
namespace {

constexpr std::array<std::string_view, type_count> type_names = {
    "u8",   "u16",  "u32",  "u64", "s8",   "s16", "s32", "s64",
    "bool", "e4m3", "e5m2", "f16", "bf16", "f32", "f64"};

}  // namespace

std::string_view name_of(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

std::optional<Type> parse_type(std::string_view name) {
  for (std::size_t i = 0; i < type_names.size(); ++i)
    if (type_names[i] == name) return static_cast<Type>(i);
  return std::nullopt;
}

Type integer_type(unsigned size, bool has_sign) {
  return static_cast<Type>(static_cast<int>(has_sign ? Type::s8 : Type::u8) +
                           std::countr_zero(size));
}

std::optional<u64> parse_element(Type type, std::string_view text) {
  if (type == Type::boolean) {
    if (text == "1" || text == "true") return 1;
    return text == "0" || text == "false" ? std::optional<u64>(0) : std::nullopt;
  }
  if (is_float(type)) {
    const auto value = parse_double(text);
    if (!value) return std::nullopt;
    const u64 bits = float_bits(type, *value);
    // 464 is half a step above the largest e4m3.
    const bool overflows = type == Type::e4m3
                               ? std::abs(*value) > 464
                               : std::isinf(float_value(type, bits)) && !std::isinf(*value);
    return overflows ? std::nullopt : std::optional(bits);
  }
  if (!is_signed(type) || text.starts_with("0x") || text.starts_with("0X")) {
    const auto value = parse_unsigned(text);
    return value && *value <= all_bits(type) ? value : std::nullopt;
  }
  const auto value = parse_signed(text);
  if (!value || integer_value(type, static_cast<u64>(*value)) != *value) return std::nullopt;
  return static_cast<u64>(*value) & all_bits(type);
}

std::optional<TypedNumber> parse_typed_number(std::string_view text) {
  const auto words = split(text, '=');
  const auto type = words.size() == 2 ? parse_type(words[0]) : std::nullopt;
  const auto bits = type ? parse_element(*type, words[1]) : std::nullopt;
  return bits ? std::optional(TypedNumber{*type, *bits}) : std::nullopt;
}

std::string format_element(Type type, u64 bits) {
  if (type == Type::f64) return fmt::format("{}", float_value(type, bits));
  if (is_float(type)) return fmt::format("{}", static_cast<float>(float_value(type, bits)));
  if (is_signed(type)) return std::to_string(integer_value(type, bits));
  return bits <= 0xffff ? std::to_string(bits) : fmt::format("0x{:0{}x}", bits, 2 * size_of(type));
}

}  // namespace workbench::workload
