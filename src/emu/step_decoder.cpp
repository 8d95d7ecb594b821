#include "emu/step_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace workbench::emu {
namespace {

void add_once(std::vector<Slot>& list, Slot first, u8 words = 1) {
  for (Slot slot = first; slot != first + words; ++slot)
    if (std::ranges::find(list, slot) == list.end()) list.push_back(slot);
}

u8 index_of(Predicate predicate) {
  const bool is_own = predicate.uniform && predicate.index != predicate_true;
  return predicate.index + (is_own ? slots::uniform_predicates - slots::predicates : 0);
}

Value register_value(Value::Kind kind, u8 index, u8 words) {
  return {.kind = index == sass::zero_register ? Value::Kind::zero : kind,
          .words = words,
          .index = index};
}

void check_constant(const Module& module, const Value& value) {
  const u32 size = value.words * 4;
  if (value.index >= module.banks.size() || value.bits > module.banks[value.index].size() ||
      value.bits + size > module.banks[value.index].size() ||
      !is_known_constant(module, value.index, value.bits, size))
    throw Unsupported(fmt::format("the value of c[{:#x}][{:#x}]", value.index, value.bits));
}

}  // namespace

Value vector_value(u8 index, u8 words) { return register_value(Value::Kind::vector, index, words); }

Value uniform_value(u8 index, u8 words) {
  return register_value(Value::Kind::uniform, index, words);
}

Slot ConstantPool::rows_for(const Value& value) {
  const std::size_t first = program_.first_constant + program_.constants.size();
  const std::tuple key(value.kind, value.index, value.bits, value.words);
  if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
  if (first + value.words > std::numeric_limits<Slot>::max())
    throw Unsupported("room for so many different constants");
  for (u32 word = 0; word < value.words; ++word) {
    if (value.kind == Value::Kind::constant)
      program_.constants.push_back({value.index, static_cast<u32>(value.bits + 4 * word)});
    else
      program_.constants.push_back({{}, word < 2 ? static_cast<u32>(value.bits >> 32 * word) : 0});
  }
  return rows_[key] = first;
}

StepDecoder::StepDecoder(const sass::Instruction& instruction, const Module& module,
                         ConstantPool& pool, Program& program, u32 index)
    : instruction_(instruction),
      module_(module),
      pool_(pool),
      program_(program),
      index_(index),
      modifiers_left_(instruction.modifiers.begin(), instruction.modifiers.end()) {
  facts().guard = index_of({instruction.guard.index, instruction.guard.uniform});
  facts().guard_inverted = instruction.guard.inverted;
  step().op.results.fill(slots::sink);
  step().op.predicate_sources.fill(predicate_true);
  step().op.predicate_results.fill(predicate_sink);
}

void StepDecoder::run_with(Action action, Flow flow) {
  step().action = action;
  facts().flow = flow;
}

void StepDecoder::bind(const Form& form) {
  step().op.handler = form.handler;
  step().op.mode = form.mode;
  facts().flow = Flow::arithmetic;
  facts().whole_warp = form.cross_lane;
  for (u32 i = 0; i < form.sources.size(); ++i) bind_source(i, form.sources[i]);
  for (u32 i = 0; i < form.results.size(); ++i) bind_result(i, form.results[i]);
  for (u32 i = 0; i < form.predicate_sources.size(); ++i)
    bind_predicate_source(i, form.predicate_sources[i]);
  for (u32 i = 0; i < form.predicate_results.size(); ++i)
    bind_predicate_result(i, form.predicate_results[i]);
}

bool StepDecoder::take(std::string_view modifier) {
  return std::erase(modifiers_left_, modifier) > 0;
}

std::optional<u32> StepDecoder::take_one_of(std::initializer_list<std::string_view> modifiers) {
  for (u32 position = 0; position < modifiers.size(); ++position)
    if (take(std::data(modifiers)[position])) return position;
  return std::nullopt;
}

u32 StepDecoder::require_one_of(std::initializer_list<std::string_view> modifiers) {
  if (const auto position = take_one_of(modifiers)) return *position;
  throw Unsupported(sass::mnemonic(instruction_));
}

void StepDecoder::ignore(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) take(modifier);
}

bool StepDecoder::next_is(OperandKind kind) const {
  return has_operand() && instruction_.operands[next_].kind == kind;
}

bool StepDecoder::next_is_predicate() const {
  return next_is(OperandKind::predicate) || next_is(OperandKind::uniform_predicate);
}

const sass::Operand& StepDecoder::decorated_operand(OperandKind kind) {
  if (!next_is(kind)) reject_operands();
  return instruction_.operands[next_++];
}

const sass::Operand& StepDecoder::operand(OperandKind kind) {
  const sass::Operand& next = decorated_operand(kind);
  if (next.negated || next.absolute || !next.suffix.empty()) reject_operands();
  return next;
}

Value StepDecoder::take_value(u8 words) {
  if (next_is(OperandKind::integer))
    return {.kind = Value::Kind::immediate,
            .words = words,
            .bits = static_cast<u64>(operand(OperandKind::integer).value)};
  if (next_is(OperandKind::constant)) {
    const sass::Operand& constant = operand(OperandKind::constant);
    const sass::Address& address = constant.address;
    if (address.base != sass::zero_register || address.uniform != sass::zero_register)
      reject_operands();
    return {Value::Kind::constant, words, constant.index, static_cast<u64>(address.offset)};
  }
  const bool uniform = next_is(OperandKind::uniform);
  const sass::Operand& next = operand(uniform ? OperandKind::uniform : OperandKind::vector);
  if (next.inverted) reject_operands();
  return uniform ? uniform_value(next.index, words) : vector_value(next.index, words);
}

Predicate StepDecoder::take_predicate() {
  const bool uniform = next_is(OperandKind::uniform_predicate);
  const sass::Operand& next =
      operand(uniform ? OperandKind::uniform_predicate : OperandKind::predicate);
  return {next.index, uniform, next.inverted};
}

Slot StepDecoder::source(u32 position, u8 words) {
  return bind_source(position, take_value(words));
}

Slot StepDecoder::result(u32 position, u8 words) {
  return bind_result(position, take_value(words));
}

Slot StepDecoder::predicate_source(u32 position) {
  return bind_predicate_source(position, take_predicate());
}

void StepDecoder::predicate_result(u32 position) {
  bind_predicate_result(position, take_predicate());
}

void StepDecoder::target() {
  const s64 offset = operand(OperandKind::target).value;
  const s64 end = static_cast<s64>(program_.listing.size());
  const s64 index = offset / sass::instruction_bytes;
  // The step after the last reports that the code was left.
  const bool inside = offset >= 0 && offset % sass::instruction_bytes == 0 && index < end;
  step().offset = static_cast<s32>(inside ? index : end);
}

Slot StepDecoder::register_slot(const Value& value) const {
  const u32 end = value.index + value.words;
  if (value.words > 1 && value.index % 2 != 0)
    throw IllegalInstruction(fmt::format("a wide operand starts at {}R{}, which is odd",
                                         value.kind == Value::Kind::uniform ? "U" : "",
                                         value.index));
  if (value.kind == Value::Kind::vector) {
    if (end > module_.registers) throw UndeclaredRegister{end - 1};
    return slots::vectors + value.index;
  }
  if (value.kind != Value::Kind::uniform || end > module_.architecture->uniform_registers)
    reject_operands();
  return slots::uniforms + value.index;
}

Slot StepDecoder::read(const Value& value) {
  if (value.kind == Value::Kind::zero) return slots::zeros;
  if (value.kind == Value::Kind::constant) check_constant(module_, value);
  if (value.kind == Value::Kind::constant || value.kind == Value::Kind::immediate)
    return pool_.rows_for(value);
  const Slot slot = register_slot(value);
  add_once(facts().reads, slot, value.words);
  return slot;
}

Slot StepDecoder::bind_source(u32 position, const Value& value) {
  return step().op.sources.at(position) = read(value);
}

Slot StepDecoder::bind_result(u32 position, const Value& value) {
  if (value.kind == Value::Kind::zero) return slots::sink;
  const Slot slot = register_slot(value);
  add_once(facts().writes, slot, value.words);
  return step().op.results.at(position) = slot;
}

Slot StepDecoder::bind_predicate_source(u32 position, Predicate predicate) {
  const u8 index = index_of(predicate);
  step().op.predicate_sources.at(position) = index;
  step().op.negated_predicates |= u32{predicate.negated} << position;
  if (index != predicate_true) add_once(facts().reads, slots::predicates + index);
  return slots::predicates + index;
}

void StepDecoder::bind_predicate_result(u32 position, Predicate predicate) {
  if (predicate.index == predicate_true) return;
  step().op.predicate_results.at(position) = index_of(predicate);
  add_once(facts().writes, slots::predicates + index_of(predicate));
}

void StepDecoder::need(Slot first, u8 words, Need::Use use, u32 bits) {
  for (Slot slot = first; slot != first + words; ++slot)
    if (std::ranges::find(facts().reads, slot) != facts().reads.end())
      facts().needs.push_back({slot, use, bits});
}

void StepDecoder::reject_operands() const {
  throw Unsupported(fmt::format("this operand form of {}", sass::mnemonic(instruction_)));
}

void StepDecoder::finish() const {
  if (!modifiers_left_.empty())
    throw Unsupported(fmt::format("modifier .{} of {}", modifiers_left_[0], instruction_.opcode));
  if (has_operand()) reject_operands();
}

}  // namespace workbench::emu
