#include "emu/ops/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sass/instruction.hpp"

namespace workbench::emu {

using sass::OperandKind;

Decoder::Decoder(const sass::Instruction& instruction)
    : instruction_(instruction),
      modifiers_(instruction.modifiers.begin(), instruction.modifiers.end()) {}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

void Decoder::require(std::string_view modifier) {
  if (!take(modifier)) throw Unsupported(fmt::format("a form without .{}", modifier));
}

bool Decoder::take_suffix(std::string_view suffix) {
  if (peek().suffix != suffix) return false;
  suffix_taken_ = true;
  return true;
}

void Decoder::require_suffix(std::string_view suffix) {
  if (!take_suffix(suffix)) refuse_operand();
}

u8 Decoder::take_part(unsigned width) {
  if (width >= 32 || peek().suffix.empty()) return 0;
  for (unsigned part = 0; part < 32 / width; ++part)
    if (take_suffix(fmt::format("{}{}", width == 8 ? 'B' : 'H', part)))
      return static_cast<u8>(part);
  refuse_operand();
}

bool Decoder::at_end() const { return next_ == instruction_.operands.size(); }

bool Decoder::next_is_predicate() const {
  return peek().kind == OperandKind::predicate || peek().kind == OperandKind::uniform_predicate;
}

bool Decoder::next_is_zero() const {
  const bool is_register =
      peek().kind == OperandKind::vector || peek().kind == OperandKind::uniform;
  return is_register && peek().index == sass::zero_register;
}

void Decoder::result(unsigned words) {
  const sass::Operand& operand = peek();
  if (operand.negated || operand.absolute || operand.inverted) refuse_operand();
  if (operand.kind != OperandKind::vector && operand.kind != OperandKind::uniform) refuse_operand();
  form_.results.push_back(take_value(words));
}

void Decoder::source(unsigned words) {
  if (peek().negated || peek().absolute || peek().inverted) refuse_operand();
  form_.sources.push_back(take_value(words));
}

void Decoder::source_with_high_immediate(unsigned words) {
  source(words);
  if (Value& value = form_.sources.back(); value.kind == Value::Kind::immediate && words == 2)
    value.bits <<= 32;
}

void Decoder::operands(unsigned sources, unsigned words) {
  result(words);
  for (unsigned i = 0; i < sources; ++i) source(words);
}

bool Decoder::negatable_source(bool inverts, unsigned words) {
  const sass::Operand& operand = peek();
  if (operand.absolute || (inverts ? operand.negated : operand.inverted)) refuse_operand();
  form_.sources.push_back(take_value(words));
  return operand.negated || operand.inverted;
}

Sign Decoder::float_source(unsigned words) {
  const sass::Operand& operand = peek();
  if (operand.inverted) refuse_operand();
  form_.sources.push_back(take_value(words));
  return {operand.negated, operand.absolute};
}

Sign Decoder::float_pair_source() {
  if (peek().kind != OperandKind::real) return float_source();
  advance();
  if (peek().kind != OperandKind::real) refuse_operand();
  advance();
  form_.sources.push_back({.kind = Value::Kind::immediate, .bits = bits(32, 32)});
  return {};
}

void Decoder::predicate_result() {
  if (peek().inverted) refuse_operand();
  form_.predicate_results.push_back(take_predicate());
}

void Decoder::predicate_source() { form_.predicate_sources.push_back(take_predicate()); }

bool Decoder::optional_predicate_result() {
  if (next_is_predicate()) {
    predicate_result();
  } else {
    form_.predicate_results.emplace_back();
  }
  return form_.predicate_results.back().index != sass::true_predicate;
}

bool Decoder::predicate_file() {
  if (peek().kind != OperandKind::predicate_file) refuse_operand();
  const bool uniform = peek().text == "UPR";
  advance();
  return uniform;
}

u32 Decoder::literal(u32 highest) {
  const sass::Operand& operand = peek();
  if (operand.kind != OperandKind::integer || operand.value < 0 || operand.value > highest)
    refuse_operand();
  advance();
  return static_cast<u32>(operand.value);
}

void Decoder::fixed_operand(std::string_view text) {
  std::string written = peek().text;
  std::erase(written, 'U');
  if (written != text) refuse_operand();
  advance();
}

u64 Decoder::bits(unsigned first, unsigned count) const {
  return instruction_.word.bits(first, count);
}

Form Decoder::finish(Handler handler) {
  if (!modifiers_.empty()) refuse_modifiers();
  if (!at_end()) refuse_operand();
  form_.handler = handler;
  return std::move(form_);
}

void Decoder::refuse_modifiers() const {
  if (modifiers_.empty()) throw Unsupported("this combination of modifiers");
  throw Unsupported(fmt::format("modifier .{}", modifiers_.front()));
}

void Decoder::refuse_operand() const { throw Unsupported(fmt::format("operand {}", peek().text)); }

const sass::Operand& Decoder::peek() const {
  if (at_end()) throw Unsupported(fmt::format("a form with {} operands", next_));
  return instruction_.operands[next_];
}

void Decoder::advance() {
  if (!peek().suffix.empty() && !suffix_taken_) refuse_operand();
  suffix_taken_ = false;
  ++next_;
}

Value Decoder::take_value(unsigned words) {
  const sass::Operand& operand = peek();
  Value value{.words = static_cast<u8>(words)};
  switch (operand.kind) {
    case OperandKind::vector:
    case OperandKind::uniform:
      if (operand.index == sass::zero_register) break;
      if (const unsigned alignment = std::min(words, 4U); operand.index % alignment != 0)
        throw IllegalInstruction(
            fmt::format("{} starts {} registers, so its number must be a multiple of {}",
                        operand.text, words, alignment));
      value.kind = operand.kind == OperandKind::vector ? Value::Kind::vector : Value::Kind::uniform;
      value.index = operand.index;
      break;
    case OperandKind::integer:
    case OperandKind::real:
      if (words > 2) refuse_operand();
      value.kind = Value::Kind::immediate;
      value.bits = static_cast<u64>(operand.value) & low_bits(32 * words);
      if (operand.kind == OperandKind::real && words == 2) value.bits <<= 32;
      break;
    case OperandKind::constant:
      if (operand.address.base != sass::zero_register ||
          operand.address.uniform != sass::zero_register || operand.address.offset < 0)
        refuse_operand();
      value.kind = Value::Kind::constant;
      value.index = operand.index;
      value.bits = static_cast<u64>(operand.address.offset);
      break;
    default: refuse_operand();
  }
  advance();
  return value;
}

Predicate Decoder::take_predicate() {
  if (!next_is_predicate()) refuse_operand();
  const sass::Operand& operand = peek();
  advance();
  return {operand.index, operand.kind == OperandKind::uniform_predicate, operand.inverted};
}

}  // namespace workbench::emu
