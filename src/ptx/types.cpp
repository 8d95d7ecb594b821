#include "ptx/types.hpp"

#include <iterator>

namespace workbench::ptx {
namespace {

struct TypeRow {
  std::string_view name;
  unsigned size;
  Type lane = Type::none;
};

// In the order of Type.
// clang-format off
constexpr TypeRow types[] = {
    {"", 0}, {".pred", 0}, {".texref", 8}, {".samplerref", 8}, {".surfref", 8},
    {".b8", 1}, {".b16", 2}, {".b32", 4}, {".b64", 8}, {".b128", 16},
    {".u8", 1}, {".u16", 2}, {".u32", 4}, {".u64", 8}, {".u16x2", 4, Type::u16},
    {".s8", 1}, {".s16", 2}, {".s32", 4}, {".s64", 8}, {".s16x2", 4, Type::s16},
    {".e4m3", 1}, {".e5m2", 1}, {".f16", 2}, {".bf16", 2}, {".tf32", 4}, {".f32", 4}, {".f64", 8},
    {".e4m3x2", 2, Type::e4m3}, {".e5m2x2", 2, Type::e5m2}, {".f16x2", 4, Type::f16},
    {".bf16x2", 4, Type::bf16}, {".f32x2", 8, Type::f32},
};
// clang-format on
static_assert(std::size(types) == static_cast<std::size_t>(Type::f32x2) + 1);

constexpr std::string_view spaces[] = {"",        ".reg",    ".param", ".local",
                                       ".shared", ".global", ".const"};

const TypeRow& row_of(Type type) { return types[static_cast<std::size_t>(type)]; }

}  // namespace

std::string_view name_of(Type type) { return row_of(type).name; }
std::string_view name_of(Space space) { return spaces[static_cast<std::size_t>(space)]; }

Type parse_type(std::string_view name) {
  for (std::size_t i = 1; i < std::size(types); ++i)
    if (types[i].name.size() == name.size() && types[i].name[1] == name[1] && types[i].name == name)
      return static_cast<Type>(i);
  return Type::none;
}

std::optional<Space> parse_space(std::string_view name) {
  name = name.substr(0, name.find(':'));
  for (std::size_t i = 1; i < std::size(spaces); ++i)
    if (spaces[i] == name) return static_cast<Space>(i);
  return std::nullopt;
}

unsigned size_of(Type type) { return row_of(type).size; }

Type lane_of(Type type) { return row_of(type).lane == Type::none ? type : row_of(type).lane; }

}  // namespace workbench::ptx
