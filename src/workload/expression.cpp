#include "workload/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::workload {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

[[noreturn]] void fail_overflow() {
  throw BadText{"the arithmetic overflows", "keep each step of it below 2^63"};
}

template <typename Number>
void check_divisor(Number divisor) {
  if (divisor == 0) throw BadText{"it divides by zero", "keep the divisor above 0 for every size"};
}

// The signs are C's, with < and > for the shifts, and ^ for a division that rounds up.
s64 calculate(char sign, s64 left, s64 right) {
  __int128 result = left;
  if (contains("/%^", {&sign, 1})) check_divisor(right);
  if ((sign == '<' || sign == '>') && (right < 0 || right > 63)) fail_overflow();
  switch (sign) {
    case '+': result += right; break;
    case '-': result -= right; break;
    case '*': result *= right; break;
    case '/': result /= right; break;
    case '%': result %= right; break;
    case '<': result *= __int128{1} << right; break;
    case '>': result >>= right; break;
    default: result = result / right + (result % right != 0 && (left < 0) == (right < 0) ? 1 : 0);
  }
  if (result < INT64_MIN || result > INT64_MAX) fail_overflow();
  return static_cast<s64>(result);
}

double calculate(char sign, double left, double right) {
  if (contains("/%^", {&sign, 1})) check_divisor(right);
  switch (sign) {
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    case '/': return left / right;
    case '%': return std::fmod(left, right);
    case '<': return left * std::exp2(right);
    case '>': return std::floor(left / std::exp2(right));
    default: return std::ceil(left / right);
  }
}

template <typename Number>
bool compare(std::string_view sign, Number left, Number right) {
  if (sign == "||") return left != 0 || right != 0;
  if (sign == "&&") return left != 0 && right != 0;
  if (sign == "!=") return left != right;
  return contains(sign, left == right ? "=" : left < right ? "<" : ">");
}

template <typename Number>
class Evaluator {
 public:
  Evaluator(std::string_view text, const std::vector<Size>& sizes, bool is_condition = false)
      : rest_(trim(text)), sizes_(sizes), top_(is_condition ? 0 : first_of_arithmetic) {}

  Number whole() {
    const Number value = operations(top_);
    if (!rest_.empty()) fail_syntax();
    return value;
  }

 private:
  static constexpr bool is_real = std::is_floating_point_v<Number>;
  static constexpr std::size_t first_of_arithmetic = 4;  // among the levels

  [[noreturn]] void fail_syntax() const {
    throw BadText{rest_.empty() ? "a number, a size or a bracket is missing"
                                : fmt::format("'{}' is out of place", rest_),
                  "write arithmetic like M*N + 1 or ceil_div(N, 256)"};
  }

  bool take(std::string_view sign) {
    if (!rest_.starts_with(sign)) return false;
    rest_ = trim(rest_.substr(sign.size()));
    return true;
  }

  // The loosest binding first.
  Number operations(std::size_t level) {
    static const std::vector<std::vector<std::string_view>> levels = {
        {"||"},       {"&&"},     {"==", "!="},   {"<=", ">=", "<", ">"},
        {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
    if (level == levels.size()) return operand();
    Number value = operations(level + 1);
    while (true) {
      const auto sign = std::ranges::find_if(levels[level], [&](auto each) { return take(each); });
      if (sign == levels[level].end()) return value;
      const Number right = operations(level + 1);
      value = level < first_of_arithmetic ? compare(*sign, value, right)
                                          : calculate(sign->front(), value, right);
    }
  }

  Number operand() {
    if (++depth_ > deepest_expression)
      throw BadText{fmt::format("it is nested over {} deep", deepest_expression),
                    "make a part of it a size of its own"};
    const Number value = unchecked_operand();
    --depth_;
    return value;
  }

  Number unchecked_operand() {
    if (take("-")) return calculate('-', Number{0}, operand());
    if (take("(")) {
      const Number value = operations(top_);
      if (!take(")")) fail_syntax();
      return value;
    }
    const std::string_view word = take_word();
    if (!is_name(word)) return literal(word);
    return take("(") ? call(word) : size(word);
  }

  std::string_view take_word() {
    std::size_t end = 0;
    const auto is_exponent_sign = [&] {
      return is_real && end > 0 && !is_name(rest_.substr(0, end)) && rest_[end - 1] == 'e' &&
             (rest_[end] == '-' || rest_[end] == '+');
    };
    while (end < rest_.size() &&
           (is_in_word(rest_[end]) || rest_[end] == '.' || is_exponent_sign()))
      ++end;
    if (end == 0) fail_syntax();
    const std::string_view word = rest_.substr(0, end);
    take(word);
    return word;
  }

  static Number literal(std::string_view word) {
    if constexpr (is_real) {
      if (const auto value = parse_double(word)) return *value;
    } else {
      if (const auto value = parse_signed(word)) return *value;
      if (parse_unsigned(word) || std::ranges::all_of(word, is_digit)) fail_overflow();
    }
    throw BadText{fmt::format("'{}' is not a {}number", word, is_real ? "" : "whole "),
                  "write it in decimal or as 0x..., and a product with *"};
  }

  Number size(std::string_view name) const {
    std::vector<std::string> names;
    for (const Size& each : sizes_) {
      if (each.name == name) return static_cast<Number>(each.value);
      names.push_back(each.name);
    }
    throw BadText{fmt::format("there is no size '{}'", name),
                  fmt::format("{}define it under [sizes] in a manifest, or with --size {}=VALUE",
                              did_you_mean(name, names), name)};
  }

  Number call(std::string_view name) {
    std::vector<Number> values = {operations(top_)};
    while (take(",")) values.push_back(operations(top_));
    if (!take(")")) fail_syntax();
    if (name == "min") return std::ranges::min(values);
    if (name == "max") return std::ranges::max(values);
    if ((name == "ceil_div" || name == "cdiv") && values.size() == 2)
      return calculate('^', values[0], values[1]);
    if (name == "round_up" && values.size() == 2)
      return calculate('*', calculate('^', values[0], values[1]), values[1]);
    if constexpr (is_real)
      if (name == "sqrt" && values.size() == 1) return std::sqrt(values[0]);
    throw BadText{
        fmt::format("there is no function '{}' of {}", name, count_of(values.size(), "value")),
        "the functions are ceil_div(a, b), round_up(a, b), min, max and, for a float, sqrt"};
  }

  std::string_view rest_;
  const std::vector<Size>& sizes_;
  std::size_t top_;
  int depth_ = 0;
};

}  // namespace

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_in_word);
}

bool mentions(std::string_view text, std::string_view name) {
  for (std::size_t at = text.find(name); at != text.npos; at = text.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !is_in_word(text[at - 1])) && (end == text.size() || !is_in_word(text[end])))
      return true;
  }
  return false;
}

std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (text[at] == ',' && depth == 0)) {
      parts.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    } else if (contains("([{", text.substr(at, 1))) {
      ++depth;
    } else if (contains(")]}", text.substr(at, 1))) {
      --depth;
    }
  }
  return parts;
}

s64 evaluate(std::string_view expression, const std::vector<Size>& sizes) {
  return Evaluator<s64>(expression, sizes).whole();
}

bool holds(std::string_view condition, const std::vector<Size>& sizes) {
  return Evaluator<s64>(condition, sizes, true).whole() != 0;
}

double evaluate_real(std::string_view expression, const std::vector<Size>& sizes) {
  const double value = Evaluator<double>(expression, sizes).whole();
  if (!std::isfinite(value))
    throw BadText{"the arithmetic gives no finite number", "write inf or nan where one is meant"};
  return value;
}

void fail_at(const Text& text, const std::vector<Size>& sizes, const BadText& why) {
  Case used;
  for (const Size& size : sizes)
    if (mentions(text.text, size.name)) used.sizes.push_back(size);
  const std::string values =
      used.sizes.empty() ? "" : fmt::format(" (with {})", describe_sizes(used));
  throw Error(text.place, fmt::format("'{}': {}{}", trim(text.text), why.cause, values), why.hint);
}

}  // namespace workbench::workload
