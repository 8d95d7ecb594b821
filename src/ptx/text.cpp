#include "ptx/text.hpp"

#include <algorithm>
#include <unordered_set>

#include "ptx/lexer.hpp"

namespace workbench::ptx {
namespace {

using Kind = Token::Kind;

std::optional<Arch> arch_named(std::string_view name) {
  constexpr std::string_view synonym = "compute_";
  if (!name.starts_with(synonym)) return try_parse_arch(name);
  return try_parse_arch("sm_" + std::string(name.substr(synonym.size())));
}

// The operands of each such directive. It cannot follow a function, so the search ends at one.
std::vector<std::string_view> header_operands(std::string_view text, std::string_view directive) {
  std::vector<std::string_view> operands;
  Lexer lexer(text);
  Token token = lexer.next();
  while (token.kind != Kind::end && token.text != ".entry" && token.text != ".func") {
    const bool is_wanted = token.text == directive;
    token = lexer.next();
    while (is_wanted && (token.kind == Kind::name || token.kind == Kind::number)) {
      operands.push_back(token.text);
      token = lexer.next();
      if (!token.is(',')) break;
      token = lexer.next();
    }
  }
  return operands;
}

// `parts` view the text, in order.
std::string with_each_replaced(std::string_view text, const std::vector<std::string_view>& parts,
                               std::string_view replacement) {
  std::string result;
  const char* done = text.data();
  for (const std::string_view part : parts) {
    result.append(done, part.data()).append(replacement);
    done = part.data() + part.size();
  }
  return result.append(done, text.data() + text.size());
}

}  // namespace

std::optional<Arch> target_of(std::string_view text) {
  std::optional<Arch> highest;
  for (const std::string_view name : header_operands(text, ".target"))
    if (const auto arch = arch_named(name); arch && (!highest || arch->sm >= highest->sm))
      highest = arch;
  return highest;
}

std::vector<std::string> entries_of(std::string_view text) {
  std::vector<std::string> entries;
  std::unordered_set<std::string_view> seen;
  Lexer lexer(text);
  bool follows_entry = false;
  for (Token token = lexer.next(); token.kind != Kind::end; token = lexer.next()) {
    if (follows_entry && token.kind == Kind::name && seen.insert(token.text).second)
      entries.emplace_back(token.text);
    follows_entry = token.text == ".entry";
  }
  return entries;
}

std::string with_target(std::string_view text, Arch arch) {
  auto names = header_operands(text, ".target");
  std::erase_if(names, [](std::string_view name) { return !arch_named(name); });
  return with_each_replaced(text, names, arch.name());
}

std::string with_version(std::string_view text, std::string_view version) {
  return with_each_replaced(text, header_operands(text, ".version"), version);
}

std::string with_ascii_comments(std::string_view text) {
  const auto is_foreign = [](unsigned char letter) { return letter >= 0x80; };
  std::string result(text);
  if (std::ranges::none_of(text, is_foreign)) return result;
  Lexer lexer(text);
  for (Token token; (token = lexer.next_or_comment()).kind != Kind::end;) {
    if (token.kind != Kind::comment && token.kind != Kind::string) continue;
    char* start = result.data() + (token.text.data() - text.data());
    std::replace_if(start, start + token.text.size(), is_foreign, '?');
  }
  return result;
}

}  // namespace workbench::ptx
