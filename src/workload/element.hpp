#pragma once

#include <bit>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "workload/narrow_float.hpp"

// The types that arguments have. An element travels as its bits, in the low end of a u64.
namespace workbench::workload {

// e4m3 and e5m2 are CUDA's two kinds of fp8. A boolean, spelt `bool`, is a byte that holds 0 or 1.
enum class Type { u8, u16, u32, u64, s8, s16, s32, s64, boolean, e4m3, e5m2, f16, bf16, f32, f64 };

inline constexpr int type_count = static_cast<int>(Type::f64) + 1;

std::string_view name_of(Type type);
std::optional<Type> parse_type(std::string_view name);

constexpr bool is_float(Type type) { return type >= Type::e4m3; }
constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }

constexpr unsigned size_of(Type type) {
  // A digit for each type, the first one last. Unlike a table, this folds away in a loop.
  return 0x842211184218421 >> (4 * static_cast<unsigned>(type)) & 0xf;
}

constexpr u64 all_bits(Type type) { return ~u64{0} >> (64 - 8 * size_of(type)); }

// The size is 1, 2, 4 or 8.
Type integer_type(unsigned size, bool has_sign);

inline u64 load(Type type, ByteSpan buffer, u64 index) {
  const auto read = [&](auto bits) -> u64 {
    std::memcpy(&bits, &buffer[sizeof bits * index], sizeof bits);
    return bits;
  };
  switch (size_of(type)) {
    case 1: return buffer[index];
    case 2: return read(u16{});
    case 4: return read(u32{});
    default: return read(u64{});
  }
}

inline void store(Type type, std::span<u8> buffer, u64 index, u64 bits) {
  switch (size_of(type)) {
    case 1: std::memcpy(&buffer[index], &bits, 1); break;
    case 2: std::memcpy(&buffer[2 * index], &bits, 2); break;
    case 4: std::memcpy(&buffer[4 * index], &bits, 4); break;
    default: std::memcpy(&buffer[8 * index], &bits, 8); break;
  }
}

// An integer's value, extended by its sign where it has one.
constexpr s64 integer_value(Type type, u64 bits) {
  const unsigned unused = 64 - 8 * size_of(type);
  return is_signed(type) ? static_cast<s64>(bits << unused) >> unused
                         : static_cast<s64>(bits & all_bits(type));
}

inline double float_value(Type type, u64 bits) {
  switch (type) {
    case Type::e4m3: return e4m3_format.widen(bits);
    case Type::e5m2: return e5m2_format.widen(bits);
    case Type::f16: return f16_format.widen(bits);
    case Type::bf16: return bf16_format.widen(bits);
    case Type::f32: return std::bit_cast<float>(static_cast<u32>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

// Rounds to the nearest, ties to even. e4m3 has no infinity, and stops at 448 as CUDA's does.
inline u64 float_bits(Type type, double value) {
  switch (type) {
    case Type::e4m3: return e4m3_format.narrow(value);
    case Type::e5m2: return e5m2_format.narrow(value);
    case Type::f16: return f16_format.narrow(value);
    case Type::bf16: return bf16_format.narrow(value);
    case Type::f32: return std::bit_cast<u32>(static_cast<float>(value));
    default: return std::bit_cast<u64>(value);
  }
}

// A decimal, or for an integer a pattern in hex. Nothing where it does not fit the type.
std::optional<u64> parse_element(Type type, std::string_view text);
struct TypedNumber {
  Type type;
  u64 bits;
};
// TYPE=VALUE, as in f32=0.5.
std::optional<TypedNumber> parse_typed_number(std::string_view text);
std::string format_element(Type type, u64 bits);

}  // namespace workbench::workload
