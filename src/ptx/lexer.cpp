#include "ptx/lexer.hpp"

#include <algorithm>
#include <array>

namespace workbench::ptx {
namespace {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

constexpr auto word_letters = [] {
  std::array<bool, 256> table{};
  for (int letter = 'a'; letter <= 'z'; ++letter) table[letter] = table[letter - 'a' + 'A'] = true;
  for (int letter = '0'; letter <= '9'; ++letter) table[letter] = true;
  table['_'] = table['$'] = true;
  return table;
}();

bool is_word_letter(char letter) { return word_letters[static_cast<u8>(letter)]; }

bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

}  // namespace

Token Lexer::next() {
  Token token = next_or_comment();
  while (token.kind == Token::Kind::comment) token = next_or_comment();
  return token;
}

Token Lexer::next_or_comment() {
  for (; is_space(at(at_)); ++at_) line_ += text_[at_] == '\n' ? 1 : 0;
  const std::size_t start = at_;
  const u32 line = line_;
  const Token::Kind kind = at_ == text_.size() ? Token::Kind::end : scan();
  return {kind, line, text_.substr(start, at_ - start)};
}

Token::Kind Lexer::scan() {
  using enum Token::Kind;
  const char first = text_[at_++], second = at(at_);
  if (is_digit(first)) {
    skip_number();
    return number;
  }
  if (is_word_letter(first) || (first == '%' && is_word_letter(second))) {
    skip_word();
    return name;
  }
  if (first == '.' && is_word_letter(second)) {
    for (skip_word(); at(at_) == ':' && at(at_ + 1) == ':'; skip_word()) at_ += 2;
    return dotted;
  }
  if (first == '#' || (first == second && (first == '/' || first == '@'))) {
    skip_line();
    return first == '/' ? comment : line;
  }
  if (first == '/' && second == '*') {
    const std::size_t close = text_.find("*/", at_ + 1), start = at_;
    at_ = close == std::string_view::npos ? text_.size() : close + 2;
    line_ += static_cast<u32>(std::ranges::count(text_.substr(start, at_ - start), '\n'));
    return close == std::string_view::npos ? other : comment;
  }
  if (first == '"') {
    at_ = std::min(text_.find_first_of("\"\n", at_), text_.size());
    if (at(at_) != '"') return other;
    ++at_;
    return string;
  }
  return other;
}

void Lexer::skip_word() {
  while (is_word_letter(at(at_))) ++at_;
}

void Lexer::skip_number() {
  const std::size_t start = at_;
  skip_word();
  if (at(at_) == '.') {
    ++at_;
    skip_word();
  }
  // The sign in 1e-5, but not that in 0x1e-5.
  if ((at(at_) != '-' && at(at_) != '+') || (text_[at_ - 1] | 0x20) != 'e') return;
  if (text_.find_first_not_of("0123456789.", start) != at_ - 1) return;
  ++at_;
  skip_word();
}

void Lexer::skip_line() { at_ = std::min(text_.find('\n', at_), text_.size()); }

}  // namespace workbench::ptx
