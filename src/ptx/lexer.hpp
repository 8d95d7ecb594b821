#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace workbench::ptx {

struct Token {
  enum class Kind : u8 {
    end,
    name,     // add, %r1, $L__BB0_1
    dotted,   // .entry, .f32, .L2::128B: each dot starts one, with or without a space before it
    number,   // anything that starts with a digit
    string,   // with its quotes
    line,     // all of one that starts with # or @@
    comment,  // only from `next_or_comment`
    other,    // one character, or a string or a comment that never ends
  };

  Kind kind = Kind::end;
  u32 line = 0;
  std::string_view text;

  bool is(char sign) const { return text.size() == 1 && text[0] == sign; }
};

// Splits any text into tokens, which view it. Copy a lexer to look ahead.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token next();
  Token next_or_comment();

 private:
  char at(std::size_t place) const { return place < text_.size() ? text_[place] : '\0'; }
  Token::Kind scan();
  void skip_word();
  void skip_number();
  void skip_line();

  std::string_view text_;
  std::size_t at_ = 0;
  u32 line_ = 1;
};

// From the start of one token to the end of a later one, comments included.
inline std::string_view text_between(const Token& first, const Token& last) {
  return {first.text.data(), last.text.data() + last.text.size()};
}

}  // namespace workbench::ptx
