#include "ptx/parse.hpp"

#include <algorithm>

#include "ptx/bind.hpp"
#include "ptx/grammar.hpp"

namespace workbench::ptx {
namespace {

using Kind = Token::Kind;

bool starts_function(const Token& token) { return token.text == ".entry" || token.text == ".func"; }

bool is_header_directive(const Token& token) {
  return token.text == ".version" || token.text == ".target" || token.text == ".address_size";
}

// Finds where each statement ends, and hands its tokens to the grammar.
class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text), next_(lexer_.next()) {}

  std::vector<Item> parse_items() {
    while (next_.kind != Kind::end) parse_item();
    return std::move(items_);
  }

 private:
  const Token& take() {
    tokens_.push_back(last_ = next_);
    next_ = lexer_.next();
    return last_;
  }

  bool take_if(Kind kind) { return next_.kind == kind && take().kind == kind; }

  Token peek() const { return Lexer(lexer_).next(); }

  bool take_number(u32& number) {
    const auto value = parse_integer(next_);
    if (!value || *value > UINT32_MAX) return false;
    number = static_cast<u32>(*value);
    return take_if(Kind::number);
  }

  Verbatim verbatim_from(const Token& first) const {
    return {std::string(text_between(first, last_))};
  }

  // Without its semicolon. Empty where it has none.
  Tokens terminated() const {
    return last_.is(';') ? Tokens(tokens_).first(tokens_.size() - 1) : Tokens();
  }

  // What follows .loc or .file, which have no semicolon: `, 12, 34` or `, name f+1, name 1 2 3`.
  std::string take_details() {
    const std::size_t start = tokens_.size();
    while (next_.is(',')) {
      take();
      if (next_.text == "function_name" && take_if(Kind::name)) {
        if (!take_if(Kind::name)) take_if(Kind::dotted);
        if (next_.is('+')) take();
      } else {
        take_if(Kind::name);
      }
      while (take_if(Kind::number)) continue;
    }
    return text_of(Tokens(tokens_).subspan(start));
  }

  void parse_item() {
    tokens_.clear();
    const Token first = next_;
    const auto add = [&](auto content) { items_.push_back({first.line, std::move(content)}); };
    if (take_if(Kind::line)) return add(verbatim_from(first));
    if (is_header_directive(first)) {
      Directive directive{std::string(take().text)};
      while (take_if(Kind::name) || take_if(Kind::number)) {
        directive.operands.emplace_back(last_.text);
        if (!next_.is(',')) return add(std::move(directive));
        take();
      }
      return add(verbatim_from(first));
    }
    if (first.text == ".file") {
      take();
      SourceFile file;
      if (!take_number(file.number) || !take_if(Kind::string)) return add(verbatim_from(first));
      file.path = last_.text.substr(1, last_.text.size() - 2);
      file.details = take_details();
      return add(std::move(file));
    }
    if (is_at_function()) {
      if (auto function = parse_function()) return add(*std::move(function));
      return add(verbatim_from(first));
    }
    take_other_item();
    auto declarations = parse_declarations(terminated());
    if (declarations.empty()) add(verbatim_from(first));
    for (auto& declaration : declarations) add(std::move(declaration));
  }

  bool is_at_function() const {
    return starts_function(next_) || (is_linkage(next_) && starts_function(peek()));
  }

  // Through a semicolon, or a section's braces. An unknown directive may have neither.
  void take_other_item() {
    const bool is_section = next_.text == ".section";
    int depth = 0;
    do {
      depth += nesting_of(take());
      if (last_.is(';') || (is_section && depth <= 0 && last_.is('}'))) return;
      // Only the ends of an initializer are needed, and one may have millions of tokens.
      if (depth > 0 && tokens_.size() > 1 && nesting_of(last_) == 0 && is_in_braces())
        tokens_.pop_back();
    } while (next_.kind != Kind::end && !is_at_function() && !is_header_directive(next_));
  }

  bool is_in_braces() const {
    const Token& before = tokens_[tokens_.size() - 2];
    return before.is('{') || before.is('}');
  }

  std::optional<Function> parse_function() {
    // `.pragma "nounroll";` may stand between the parameters and the body.
    for (bool in_pragma = false; next_.kind != Kind::end && !next_.is('{');) {
      if (next_.is(';') && !in_pragma) break;
      in_pragma = take().text == ".pragma" || (in_pragma && !last_.is(';'));
    }
    if (next_.kind == Kind::end) return std::nullopt;
    auto function = parse_function_head(tokens_);
    if (take().is(';')) return function;
    auto body = parse_body();
    if (!function || !body) return std::nullopt;
    function->is_defined = true;
    function->body = *std::move(body);
    return function;
  }

  // Nothing where the text ends first.
  std::optional<std::vector<Statement>> parse_body() {
    std::vector<Statement> body;
    for (std::size_t depth = 1; next_.kind != Kind::end;) {
      tokens_.clear();
      if (next_.is('{')) {
        ++depth;
        body.push_back({take().line, Scope::open});
      } else if (next_.is('}')) {
        const u32 line = take().line;
        if (--depth == 0) return body;
        body.push_back({line, Scope::close});
      } else {
        parse_statement(body);
      }
    }
    return std::nullopt;
  }

  void parse_statement(std::vector<Statement>& body) {
    const Token first = take();
    const auto add = [&](auto content) { body.push_back({first.line, std::move(content)}); };
    if (first.kind == Kind::line) return add(verbatim_from(first));
    if (first.kind == Kind::name && next_.is(':')) {
      take();
      return add(Label{std::string(first.text)});
    }
    if (first.text == ".loc") {
      Location at;
      if (!take_number(at.file) || !take_number(at.line) || !take_number(at.column))
        return add(verbatim_from(first));
      at.inlining = take_details();
      return add(std::move(at));
    }
    if (first.text == ".file" || first.text == ".target") {
      if (take_if(Kind::name) || take_if(Kind::number)) take_if(Kind::string);
      take_details();
      return add(verbatim_from(first));
    }

    for (int braces = 0; !last_.is(';') && next_.kind != Kind::end; take()) {
      braces += next_.is('{') ? 1 : next_.is('}') ? -1 : 0;
      if (braces < 0) break;
    }
    if (first.kind == Kind::dotted) {
      auto declarations = parse_declarations(terminated());
      for (auto& declaration : declarations) add(std::move(declaration));
      if (!declarations.empty()) return;
    } else if (auto instruction = parse_instruction(terminated())) {
      return add(*std::move(instruction));
    }
    add(Verbatim{text_of(tokens_), names_in(tokens_)});
  }

  Lexer lexer_;
  Token next_, last_;
  std::vector<Token> tokens_;  // those taken for this statement
  std::vector<Item> items_;
};

}  // namespace

Module parse(std::string_view text, std::string_view file) {
  Module module{std::string(file), Parser(text).parse_items()};
  bind_names(module);
  return module;
}

}  // namespace workbench::ptx
