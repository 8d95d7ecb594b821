#include <algorithm>

#include "ptx/grammar.hpp"

namespace workbench::ptx {
namespace {

// Each of these takes what it names off the front, if that is there.

bool take(Tokens& tokens, std::string_view text) {
  if (tokens.empty() || tokens[0].text != text) return false;
  tokens = tokens.subspan(1);
  return true;
}

std::optional<u64> take_integer(Tokens& tokens, u64 most) {
  const auto value = tokens.empty() ? std::nullopt : parse_integer(tokens[0]);
  if (!value || *value > most) return std::nullopt;
  tokens = tokens.subspan(1);
  return value;
}

std::string take_linkage(Tokens& tokens) {
  if (tokens.empty() || !is_linkage(tokens[0])) return "";
  std::string linkage(tokens[0].text);
  tokens = tokens.subspan(1);
  return linkage;
}

bool take_name(Tokens& tokens, std::string& name) {
  if (tokens.empty() || tokens[0].kind != Token::Kind::name) return false;
  name = tokens[0].text;
  return take(tokens, name);
}

// One of the words between the state space and the name.
bool take_attribute(Tokens& tokens, Declaration& declaration) {
  const std::string_view word = tokens[0].text;
  tokens = tokens.subspan(1);
  auto& pointee = declaration.pointee;
  if (word == ".align") {
    u32& alignment = pointee ? pointee->alignment : declaration.alignment;
    if (alignment != 0) return false;
    alignment = static_cast<u32>(take_integer(tokens, UINT32_MAX).value_or(0));
    return alignment != 0;
  }
  if (const auto space = parse_space(word); space && pointee && word == name_of(*space))
    pointee->space = *space;
  else if (word == ".ptr" && !pointee)
    pointee = Declaration::Pointee{};
  else if ((word == ".v2" || word == ".v4") && declaration.lanes == 1)
    declaration.lanes = word[2] - '0';
  else if (declaration.type == Type::none)
    return (declaration.type = parse_type(word)) != Type::none;
  else
    return false;
  return true;
}

// `name<8>`, or `name[2][] = ...`.
bool parse_declarator(Tokens tokens, Declaration& declaration) {
  if (!take_name(tokens, declaration.name)) return false;
  if (take(tokens, "<")) {
    declaration.count = take_integer(tokens, UINT32_MAX);
    if (!declaration.count || !take(tokens, ">")) return false;
  }
  while (take(tokens, "[")) {
    declaration.dimensions.push_back(take_integer(tokens, UINT64_MAX));
    if (!take(tokens, "]")) return false;
  }
  if (tokens.empty()) return true;
  if (!take(tokens, "=") || tokens.empty()) return false;
  declaration.initializer = text_of(tokens);
  int depth = 0, braces = 0;
  for (const Token& token : tokens) {
    depth += nesting_of(token);
    if (token.is('{') || token.is('}')) braces += nesting_of(token);
  }
  const Token& last = tokens.back();
  return depth == 0 && braces == 0 &&
         (last.kind == Token::Kind::name || last.kind == Token::Kind::number ||
          nesting_of(last) < 0);
}

// False only where there is a list, and it is not understood.
bool take_parameters(Tokens& tokens, std::vector<Declaration>& parameters) {
  if (!take(tokens, "(")) return true;
  const auto close = std::ranges::find(tokens, ")", &Token::text);
  if (close == tokens.end()) return false;
  for (Tokens list(tokens.begin(), close); !list.empty();) {
    auto declarations = parse_declarations(take_until(list, ','));
    if (declarations.size() != 1 || !declarations[0].initializer.empty()) return false;
    parameters.push_back(std::move(declarations[0]));
  }
  tokens = {close + 1, tokens.end()};
  return true;
}

}  // namespace

bool is_linkage(const Token& token) {
  const std::string_view word = token.text;
  return word == ".visible" || word == ".extern" || word == ".weak" || word == ".common";
}

std::vector<Declaration> parse_declarations(Tokens tokens) {
  Declaration common{.linkage = take_linkage(tokens)};
  const auto space = tokens.empty() ? std::nullopt : parse_space(tokens[0].text);
  if (!space || !take(tokens, name_of(*space))) return {};
  common.space = *space;
  while (!tokens.empty() && tokens[0].kind == Token::Kind::dotted)
    if (!take_attribute(tokens, common)) return {};
  if (common.type == Type::none) return {};

  std::vector<Declaration> declarations;
  while (!tokens.empty())
    if (!parse_declarator(take_until(tokens, ','), declarations.emplace_back(common))) return {};
  return declarations;
}

std::optional<Function> parse_function_head(Tokens tokens) {
  Function function{.linkage = take_linkage(tokens), .is_entry = take(tokens, ".entry")};
  if (!function.is_entry && !(take(tokens, ".func") && take_parameters(tokens, function.results)))
    return std::nullopt;
  if (!take_name(tokens, function.name) || !take_parameters(tokens, function.parameters))
    return std::nullopt;
  if (!tokens.empty() && tokens[0].kind != Token::Kind::dotted) return std::nullopt;
  function.directives = text_of(tokens);
  return function;
}

}  // namespace workbench::ptx
