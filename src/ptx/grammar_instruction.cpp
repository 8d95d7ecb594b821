#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "ptx/grammar.hpp"
#include "ptx/parse.hpp"

namespace workbench::ptx {
namespace {

using Kind = Operand::Kind;

std::optional<u64> parse_digits(std::string_view text, int base) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Such as 4, -4 and +-4.
std::optional<u64> parse_offset(Tokens tokens) {
  if (!tokens.empty() && tokens[0].is('+')) tokens = tokens.subspan(1);
  const bool is_negative = !tokens.empty() && tokens[0].is('-');
  if (tokens.size() != (is_negative ? 2 : 1)) return std::nullopt;
  const auto value = parse_integer(tokens.back());
  return value && is_negative ? 0 - *value : value;
}

std::optional<Operand> parse_number(Tokens tokens) {
  if (const auto value = parse_offset(tokens))
    return Operand{.kind = Kind::integer, .value = *value};
  const bool is_negative = tokens[0].is('-');
  if (tokens.size() != (is_negative ? 2 : 1) || tokens.back().kind != Token::Kind::number)
    return std::nullopt;
  const std::string_view text = tokens.back().text;
  const char letter = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (letter == 'f' || letter == 'd') {
    const auto bits = parse_digits(text.substr(2), 16);
    if (!bits || is_negative || text.size() != (letter == 'f' ? 10 : 18)) return std::nullopt;
    return Operand{.kind = letter == 'f' ? Kind::f32 : Kind::f64, .value = *bits};
  }
  if (letter == 'x' || text.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  const auto real = parse_double(text);
  if (!real) return std::nullopt;
  return Operand{.kind = Kind::f64, .value = std::bit_cast<u64>(is_negative ? -*real : *real)};
}

// Takes a name and its selector.
Operand take_name(Tokens& tokens) {
  Operand operand{.kind = tokens[0].is('_') ? Kind::sink : Kind::symbol,
                  .text = std::string(tokens[0].text)};
  for (tokens = tokens.subspan(1); !tokens.empty() && tokens[0].kind == Token::Kind::dotted;
       tokens = tokens.subspan(1))
    operand.text += tokens[0].text;
  return operand;
}

std::optional<Operand> parse_name(Tokens tokens) {
  const bool is_negated = tokens[0].is('!');
  if (is_negated) tokens = tokens.subspan(1);
  if (tokens.empty() || tokens[0].kind != Token::Kind::name) return std::nullopt;
  Operand operand = take_name(tokens);
  operand.is_negated = is_negated;
  if (tokens.empty()) return operand;
  const auto offset = tokens[0].is('+') ? parse_offset(tokens) : std::nullopt;
  if (!offset) return std::nullopt;
  operand.value = *offset;
  return operand;
}

// Whether the first token opens a bracket that the last one closes.
bool is_enclosed(Tokens tokens, char open, char close) {
  if (!tokens.front().is(open) || !tokens.back().is(close)) return false;
  int depth = 0;
  return std::ranges::all_of(tokens.first(tokens.size() - 1),
                             [&](const Token& token) { return (depth += nesting_of(token)) > 0; });
}

std::vector<Operand> parse_operands(Tokens tokens, char separator, int depth);

Operand parse_operand(Tokens tokens, int depth) {
  if (tokens.empty()) return {};
  if (auto name = parse_name(tokens)) return *std::move(name);
  if (auto number = parse_number(tokens)) return *std::move(number);
  if (depth < max_operand_depth) {
    const auto inside = [&](Kind kind) {
      return Operand{.kind = kind,
                     .parts = parse_operands(tokens.subspan(1, tokens.size() - 2), ',', depth + 1)};
    };
    if (is_enclosed(tokens, '[', ']')) return inside(Kind::address);
    if (is_enclosed(tokens, '{', '}')) return inside(Kind::vector);
    if (is_enclosed(tokens, '(', ')')) return inside(Kind::list);
    if (Tokens second = tokens; !take_until(second, '|').empty() && second.size() == 1 &&
                                second[0].kind == Token::Kind::name)
      return {.kind = Kind::pair, .parts = parse_operands(tokens, '|', depth + 1)};
  }
  return {.kind = Kind::expression, .text = text_of(tokens), .parts = names_in(tokens)};
}

std::vector<Operand> parse_operands(Tokens tokens, char separator, int depth) {
  std::vector<Operand> operands;
  operands.reserve(std::ranges::count_if(tokens, [&](const Token& t) { return t.is(separator); }) +
                   1);
  while (!tokens.empty()) operands.push_back(parse_operand(take_until(tokens, separator), depth));
  return operands;
}

// Takes the opcode and its suffixes.
void take_mnemonic(Tokens& tokens, Instruction& instruction) {
  instruction.mnemonic = tokens[0].text;
  std::size_t types = 0, spaces = 0;
  for (tokens = tokens.subspan(1); !tokens.empty() && tokens[0].kind == Token::Kind::dotted;
       tokens = tokens.subspan(1)) {
    const std::string_view suffix = tokens[0].text;
    instruction.mnemonic += suffix;
    if (const Type type = parse_type(suffix); type != Type::none) {
      if (types < instruction.types.size()) instruction.types[types++] = type;
    } else if (const auto space = parse_space(suffix)) {
      if (spaces < instruction.spaces.size()) instruction.spaces[spaces++] = *space;
    }
  }
  instruction.opcode = find_opcode(instruction.mnemonic);
}

}  // namespace

std::optional<u64> parse_integer(const Token& token) {
  if (token.kind != Token::Kind::number) return std::nullopt;
  std::string_view text = token.text;
  if (text.ends_with('U')) text.remove_suffix(1);
  if (text.size() == 1 || text[0] != '0') return parse_digits(text, 10);
  if ((text[1] | 0x20) == 'x') return parse_digits(text.substr(2), 16);
  if ((text[1] | 0x20) == 'b') return parse_digits(text.substr(2), 2);
  return parse_digits(text, 8);
}

std::vector<Operand> names_in(Tokens tokens) {
  std::vector<Operand> names;
  while (!tokens.empty())
    if (tokens[0].kind == Token::Kind::name)
      names.push_back(take_name(tokens));
    else
      tokens = tokens.subspan(1);
  return names;
}

Tokens take_until(Tokens& tokens, char separator) {
  std::size_t size = 0;
  for (int depth = 0; size + 1 < tokens.size() && (depth != 0 || !tokens[size].is(separator));)
    depth += nesting_of(tokens[size++]);
  if (size + 1 >= tokens.size()) return std::exchange(tokens, {});
  const Tokens taken = tokens.first(size);
  tokens = tokens.subspan(size + 1);
  return taken;
}

std::vector<Operand> parse_initializer(std::string_view text) {
  std::vector<Token> tokens;
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != Token::Kind::end; token = lexer.next())
    if (!token.is('{') && !token.is('}')) tokens.push_back(token);
  return parse_operands(tokens, ',', 0);
}

std::optional<Instruction> parse_instruction(Tokens tokens) {
  Instruction instruction;
  if (tokens.size() > 2 && tokens[0].is('@')) {
    const std::size_t size = tokens[1].is('!') ? 2 : 1;
    instruction.guard = parse_name(tokens.subspan(1, size));
    if (!instruction.guard) return std::nullopt;
    tokens = tokens.subspan(1 + size);
  }
  if (tokens.empty() || tokens[0].kind != Token::Kind::name) return std::nullopt;
  take_mnemonic(tokens, instruction);
  if (instruction.opcode == nullptr) return std::nullopt;
  // These run to the end of their line, so they would swallow what is printed after them.
  if (std::ranges::any_of(tokens, [](const Token& token) {
        return token.kind == Token::Kind::line ||
               (token.kind == Token::Kind::other && token.text[0] == '"');
      }))
    return std::nullopt;
  instruction.operands = parse_operands(tokens, ',', 0);
  return instruction;
}

}  // namespace workbench::ptx
