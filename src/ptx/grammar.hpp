#pragma once

#include <span>

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"

// The syntax within one statement, whose tokens come without the semicolon. Each function returns
// nothing unless it understands them all. Names are left as symbols, for `bind_names`.
namespace workbench::ptx {

using Tokens = std::span<const Token>;

std::optional<Instruction> parse_instruction(Tokens tokens);
std::vector<Declaration> parse_declarations(Tokens tokens);
// All that comes before the body.
std::optional<Function> parse_function_head(Tokens tokens);

std::optional<u64> parse_integer(const Token& token);
std::vector<Operand> names_in(Tokens tokens);
bool is_linkage(const Token& token);

// How a token changes the depth of brackets, of any kind.
inline int nesting_of(const Token& token) {
  if (token.kind != Token::Kind::other) return 0;
  const char sign = token.text[0];
  if (sign == '(' || sign == '[' || sign == '{') return 1;
  return sign == ')' || sign == ']' || sign == '}' ? -1 : 0;
}

// Takes the tokens before the first separator that is outside brackets, and drops that. With
// nothing after it, it is not a separator.
Tokens take_until(Tokens& tokens, char separator);

inline std::string text_of(Tokens tokens) {
  return tokens.empty() ? "" : std::string(text_between(tokens.front(), tokens.back()));
}

}  // namespace workbench::ptx
