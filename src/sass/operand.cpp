#include "sass/operand.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace workbench::sass {
namespace {

// Each take_ function removes what it recognises from the front of `text`.

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<u64> take_digits(std::string_view& text, int base) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return value;
}

std::optional<s64> take_integer(std::string_view& text) {
  std::string_view rest = text;
  const bool negative = take(rest, "-");
  const auto magnitude = take(rest, "0x") ? take_digits(rest, 16) : std::nullopt;
  if (!magnitude) return std::nullopt;
  text = rest;
  return static_cast<s64>(negative ? 0 - *magnitude : *magnitude);
}

// A family of numbered things, such as R0 to R254 and RZ.
struct Family {
  OperandKind kind;
  std::string_view prefix;
  u8 count;
  std::string_view constant_name;  // of the member whose index is `count`
};

constexpr Family vectors{OperandKind::vector, "R", zero_register, "RZ"};
constexpr Family uniforms{OperandKind::uniform, "UR", zero_register, "URZ"};
constexpr std::array families{
    vectors,
    uniforms,
    Family{OperandKind::predicate, "P", true_predicate, "PT"},
    Family{OperandKind::uniform_predicate, "UP", true_predicate, "UPT"},
    Family{OperandKind::convergence, "B", 64, ""},
    Family{OperandKind::scoreboard, "SB", scoreboard_barriers, ""},
};

std::optional<u8> take_member(std::string_view& text, const Family& family) {
  std::string_view rest = text;
  if (!take(rest, family.prefix)) return std::nullopt;
  if (!family.constant_name.empty() && take(text, family.constant_name)) return family.count;
  const auto index = take_digits(rest, 10);
  if (!index || *index >= family.count) return std::nullopt;
  text = rest;
  return static_cast<u8>(*index);
}

// "[R2.64+UR4+-0x10]": any of the three terms, in that order.
bool take_address(std::string_view& text, Address& address) {
  if (!take(text, "[")) return false;
  if (const auto base = take_member(text, vectors)) {
    address.base = *base;
    address.base_is_64 = take(text, ".64");
    address.base_is_u32 = take(text, ".U32");
    if (take(text, ".X4")) address.scale = 4;
    if (take(text, ".X8")) address.scale = 8;
    if (take(text, ".X16")) address.scale = 16;
    if (!take(text, "+")) return take(text, "]");
  }
  if (const auto uniform = take_member(text, uniforms)) {
    address.uniform = *uniform;
    if (!take(text, "+")) return take(text, "]");
  }
  const auto offset = take_integer(text);
  address.offset = offset.value_or(0);
  return offset && take(text, "]");
}

bool take_memory(std::string_view& text, Operand& operand) {
  operand.kind = OperandKind::memory;
  if (take(text, "desc[")) {
    operand.address.descriptor = take_member(text, uniforms);
    if (!operand.address.descriptor || !take(text, "]")) return false;
    if (text.empty()) return true;
  }
  return take_address(text, operand.address);
}

bool take_constant(std::string_view& text, Operand& operand) {
  constexpr s64 banks = 32;
  operand.kind = OperandKind::constant;
  const auto bank = take_integer(text);
  if (!bank || *bank < 0 || *bank >= banks || !take(text, "]")) return false;
  operand.index = static_cast<u8>(*bank);
  take(text, " ");
  return take_address(text, operand.address);
}

// A register, a constant or an address.
bool take_location(std::string_view& text, Operand& operand) {
  for (const Family& family : families) {
    if (const auto index = take_member(text, family)) {
      operand.kind = family.kind;
      operand.index = *index;
      return true;
    }
  }
  if (take(text, "gdesc[")) {
    const auto index = take_member(text, uniforms);
    operand.kind = OperandKind::matrices;
    operand.index = index.value_or(0);
    return index && take(text, "]");
  }
  return take(text, "c[") ? take_constant(text, operand) : take_memory(text, operand);
}

bool take_scoreboard_set(std::string_view& text, Operand& operand) {
  operand.kind = OperandKind::scoreboard_set;
  for (bool more = true; more; more = take(text, ",")) {
    const auto barrier = take_digits(text, 10);
    if (!barrier || *barrier >= scoreboard_barriers) return false;
    operand.value |= s64{1} << *barrier;
  }
  return take(text, "}");
}

void take_suffix(std::string_view& text, Operand& operand) {
  if (!take(text, ".")) return;
  const auto suffix = text.substr(0, text.find_first_of("|?"));
  if (!operand.suffix.empty()) operand.suffix += '.';
  operand.suffix += suffix;
  text.remove_prefix(suffix.size());
}

bool is_real(std::string_view text) {
  if (!take(text, "-")) take(text, "+");
  if (text == "INF" || text == "QNAN" || text == "SNAN") return true;
  return !text.empty() && text[0] >= '0' && text[0] <= '9' &&
         text.find_first_not_of("0123456789.e+-") == std::string_view::npos;
}

// Whether all of `text` was understood.
bool read_operand(std::string_view text, Operand& operand) {
  if (const auto integer = take_integer(text)) {
    operand.kind = OperandKind::integer;
    operand.value = *integer;
    return text.empty();
  }
  if (take(text, "{")) return take_scoreboard_set(text, operand) && text.empty();
  if (is_real(text)) operand.kind = OperandKind::real;
  if (text == "gsb0") operand = {OperandKind::scoreboard, matrix_barrier};
  if (text.starts_with("SR") || text.starts_with("Rpc")) operand.kind = OperandKind::special;
  if (text == "PR" || text == "UPR") operand.kind = OperandKind::predicate_file;
  if (operand.kind != OperandKind::unknown) return true;

  operand.negated = take(text, "-");
  operand.inverted = take(text, "~") || take(text, "!");
  operand.absolute = take(text, "|");
  if (!take_location(text, operand)) return false;
  take_suffix(text, operand);
  if (operand.absolute && !take(text, "|")) return false;
  take_suffix(text, operand);
  return text.empty();
}

// A comma or a space ends an operand, except within braces and in "c[0x0] [0x160]".
std::size_t operand_length(std::string_view text) {
  if (text.starts_with('{')) return std::min(text.find('}'), text.size() - 1) + 1;
  std::size_t at = 0;
  while (at < text.size() && text[at] != ',' && (text[at] != ' ' || text.substr(at, 2) == " [")) {
    ++at;
  }
  return at;
}

}  // namespace

Operand parse_operand(std::string_view text) {
  Operand operand;
  if (!read_operand(text, operand)) operand = {};
  operand.text = text;
  return operand;
}

std::vector<Operand> parse_operands(std::string_view text) {
  std::vector<Operand> operands;
  operands.reserve(static_cast<std::size_t>(std::ranges::count(text, ' ')) + 1);
  while (!text.empty()) {
    if (take(text, ",") || take(text, " ")) continue;
    const std::size_t length = operand_length(text);
    operands.push_back(parse_operand(text.substr(0, length)));
    text.remove_prefix(length);
  }
  return operands;
}

}  // namespace workbench::sass
