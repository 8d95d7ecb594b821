#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

// The types that arguments have. An element travels as its bits, in the low end of a u64.
namespace workbench::workload {

enum class Type { u8, u16, u32, u64, s8, s16, s32, s64, f16, bf16, f32, f64 };

std::string_view name_of(Type type);
std::optional<Type> parse_type(std::string_view name);

constexpr bool is_float(Type type) { return type >= Type::f16; }
constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }

constexpr unsigned size_of(Type type) {
  constexpr unsigned sizes[] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<unsigned>(type)];
}

constexpr u64 all_bits(Type type) { return ~u64{0} >> (64 - 8 * size_of(type)); }

// The size is 1, 2, 4 or 8.
Type integer_type(unsigned size, bool has_sign);

u64 load(Type type, ByteSpan buffer, u64 index);
void store(Type type, std::span<u8> buffer, u64 index, u64 bits);

// An integer's value, extended by its sign where it has one.
s64 integer_value(Type type, u64 bits);
double float_value(Type type, u64 bits);
// Rounds to the nearest, ties to even.
u64 float_bits(Type type, double value);

// A decimal, or for an integer a pattern in hex. Nothing where it does not fit the type.
std::optional<u64> parse_element(Type type, std::string_view text);
std::string format_element(Type type, u64 bits);

}  // namespace workbench::workload
