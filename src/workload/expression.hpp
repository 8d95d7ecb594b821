#pragma once

#include <string>
#include <vector>

#include "workload/case.hpp"

// Arithmetic over named sizes, such as "ceil_div(M * N, 256)".
namespace workbench::workload {

inline constexpr int deepest_expression = 32;

// Why a piece of text means nothing. Whoever knows where it was written turns it into an Error.
struct BadText {
  std::string cause, hint;
};

// Letters, digits and underscores, starting with no digit.
bool is_name(std::string_view text);

// Whole numbers, sizes, + - * / %, brackets, ceil_div, min and max. Throws BadText.
s64 evaluate(std::string_view expression, const std::vector<Size>& sizes);

}  // namespace workbench::workload
