#pragma once

#include <array>
#include <utility>

#include "workload/workload.hpp"

// The spec of a buffer, such as "in:s32[M*N]~0..99", and the values in it. These throw BadText.
namespace workbench::workload {

inline constexpr std::array<std::pair<Pattern, std::string_view>, 5> pattern_names = {{
    {Pattern::distinct, "distinct"},
    {Pattern::ascending, "ascending"},
    {Pattern::sweep, "sweep"},
    {Pattern::minus_infinity, "-inf"},
    {Pattern::plus_infinity, "+inf"},
}};

// Whether the pattern has any effect on elements of that type.
bool suits(Pattern pattern, Type type);
constexpr bool takes_range(Pattern pattern) {
  return pattern != Pattern::distinct && pattern != Pattern::sweep;
}

// Whether it starts with a role and a colon.
bool is_buffer_spec(std::string_view spec);

// A file named in the spec is looked for in `folder`, and kept in `files`.
Buffer parse_buffer(std::string_view spec, const std::vector<Size>& sizes, const fs::path& folder,
                    LoadedFiles& files);

Type require_type(std::string_view name);

// The bits of a number, or of what an expression comes to.
u64 evaluate_element(Type type, std::string_view text, const std::vector<Size>& sizes);

[[noreturn]] void fail_not_an_argument();

// Throws an Error that names the file.
Elements read_elements(const fs::path& file);

}  // namespace workbench::workload
