#include "workload/element.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/text.hpp"

namespace workbench::workload {
namespace {

constexpr std::array<std::string_view, 12> type_names = {"u8",  "u16", "u32", "u64",  "s8",  "s16",
                                                         "s32", "s64", "f16", "bf16", "f32", "f64"};

// A 16-bit float format.
struct Narrow {
  int fraction_bits, bias;

  u64 infinity() const { return static_cast<u64>(2 * bias + 1) << fraction_bits; }
};

Narrow narrow_format(Type type) { return type == Type::f16 ? Narrow{10, 15} : Narrow{7, 127}; }

double widen(Narrow format, u64 bits) {
  const u64 size = bits & 0x7fff, one = u64{1} << format.fraction_bits;
  const int exponent = static_cast<int>(size >> format.fraction_bits);
  double value = size == format.infinity() ? INFINITY : NAN;
  if (size < format.infinity())
    value = std::ldexp(static_cast<double>(size % one + (exponent > 0 ? one : 0)),
                       std::max(exponent, 1) - format.bias - format.fraction_bits);
  return (bits & 0x8000) != 0 ? -value : value;
}

// Straight from the double: going through a float would round twice.
u64 narrow(Narrow format, double value) {
  if (std::isnan(value)) return 0x7fff;
  const u64 sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return sign | format.infinity();
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const auto steps = static_cast<u64>(
      std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  // The leading 1 of `steps` carries into the exponent, as does rounding up.
  const u64 size = (static_cast<u64>(exponent + format.bias - 1) << format.fraction_bits) + steps;
  return sign | std::min(size, format.infinity());
}

template <typename T>
u64 load_as(const u8* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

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

u64 load(Type type, ByteSpan buffer, u64 index) {
  switch (size_of(type)) {
    case 1: return buffer[index];
    case 2: return load_as<u16>(&buffer[2 * index]);
    case 4: return load_as<u32>(&buffer[4 * index]);
    default: return load_as<u64>(&buffer[8 * index]);
  }
}

void store(Type type, std::span<u8> buffer, u64 index, u64 bits) {
  switch (size_of(type)) {
    case 1: std::memcpy(&buffer[index], &bits, 1); break;
    case 2: std::memcpy(&buffer[2 * index], &bits, 2); break;
    case 4: std::memcpy(&buffer[4 * index], &bits, 4); break;
    default: std::memcpy(&buffer[8 * index], &bits, 8); break;
  }
}

s64 integer_value(Type type, u64 bits) {
  const unsigned unused = 64 - 8 * size_of(type);
  return is_signed(type) ? static_cast<s64>(bits << unused) >> unused
                         : static_cast<s64>(bits & all_bits(type));
}

double float_value(Type type, u64 bits) {
  if (type == Type::f32) return std::bit_cast<float>(static_cast<u32>(bits));
  return type == Type::f64 ? std::bit_cast<double>(bits) : widen(narrow_format(type), bits);
}

u64 float_bits(Type type, double value) {
  if (type == Type::f32) return std::bit_cast<u32>(static_cast<float>(value));
  return type == Type::f64 ? std::bit_cast<u64>(value) : narrow(narrow_format(type), value);
}

std::optional<u64> parse_element(Type type, std::string_view text) {
  if (is_float(type)) {
    const auto value = parse_double(text);
    if (!value) return std::nullopt;
    const u64 bits = float_bits(type, *value);
    const bool overflows = std::isinf(float_value(type, bits)) && !std::isinf(*value);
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

std::string format_element(Type type, u64 bits) {
  if (type == Type::f64) return fmt::format("{}", float_value(type, bits));
  if (is_float(type)) return fmt::format("{}", static_cast<float>(float_value(type, bits)));
  if (is_signed(type)) return std::to_string(integer_value(type, bits));
  return bits <= 0xffff ? std::to_string(bits) : fmt::format("0x{:0{}x}", bits, 2 * size_of(type));
}

}  // namespace workbench::workload
