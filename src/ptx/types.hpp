#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.hpp"

namespace workbench::ptx {

// clang-format off
enum class Type : u8 {
  none, pred, texref, samplerref, surfref,
  b8, b16, b32, b64, b128,
  u8, u16, u32, u64, u16x2,
  s8, s16, s32, s64, s16x2,
  e4m3, e5m2, f16, bf16, tf32, f32, f64, e4m3x2, e5m2x2, f16x2, bf16x2, f32x2,
};
// clang-format on

enum class Space : u8 { generic, reg, param, local, shared, global, constant };

// Names have their dot: ".f32", ".shared".
std::string_view name_of(Type type);
std::string_view name_of(Space space);
Type parse_type(std::string_view name);                   // `none` for any other word
std::optional<Space> parse_space(std::string_view name);  // ".shared::cta" too

unsigned size_of(Type type);  // in bytes; 0 for what is not kept in memory
Type lane_of(Type type);      // f16 for f16x2; most types are their own

constexpr bool is_float(Type type) { return type >= Type::e4m3; }
constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s16x2; }
constexpr bool is_unsigned(Type type) { return type >= Type::u8 && type <= Type::u16x2; }

}  // namespace workbench::ptx
