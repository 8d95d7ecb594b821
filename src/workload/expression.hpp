#pragma once

#include <string>
#include <vector>

#include "workload/workload.hpp"

// Arithmetic over named sizes, such as "ceil_div(M * N, 256)".
namespace workbench::workload {

inline constexpr int deepest_expression = 32;

// Why a piece of text means nothing. Whoever knows where it was written turns it into an Error.
struct BadText {
  std::string cause, hint;
};

// Letters, digits and underscores, starting with no digit.
bool is_name(std::string_view text);

// Whether the name stands in the text as a word of its own.
bool mentions(std::string_view text, std::string_view name);

// Splits at the commas that no bracket encloses, and trims the parts.
std::vector<std::string_view> split_outside_brackets(std::string_view text);

// Numbers, sizes, + - * / % << >>, brackets, ceil_div, round_up, min and max. Throws BadText.
s64 evaluate(std::string_view expression, const std::vector<Size>& sizes);
// The same with C's comparisons, && and ||, of which both sides are evaluated.
bool holds(std::string_view condition, const std::vector<Size>& sizes);
// `evaluate` in floating point, where a division keeps its fraction and there is sqrt.
double evaluate_real(std::string_view expression, const std::vector<Size>& sizes);

// Throws the Error for a text, with the values of the sizes that it uses.
[[noreturn]] void fail_at(const Text& text, const std::vector<Size>& sizes, const BadText& why);

}  // namespace workbench::workload
