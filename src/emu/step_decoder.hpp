#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>

#include "emu/ops/handler.hpp"
#include "emu/program.hpp"

namespace workbench::emu {

using sass::OperandKind;

// Thrown for an instruction that names a register beyond those that its kernel declares.
struct UndeclaredRegister {
  unsigned index;
};

// Gives out the rows of a program's immediates and constants, one for each value.
class ConstantPool {
 public:
  explicit ConstantPool(Program& program) : program_(program) {}
  Slot rows_for(const Value& value);

 private:
  Program& program_;
  std::map<std::tuple<Value::Kind, u16, u64, u8>, Slot> rows_;
};

// Turns one instruction into its step and facts. Modifiers and operands are taken one by one, and
// whatever is left over or of the wrong kind throws Unsupported, so nothing is ignored by accident.
class StepDecoder {
 public:
  StepDecoder(const sass::Instruction& instruction, const Module& module, ConstantPool& pool,
              Program& program, u32 index);

  Step& step() { return program_.steps[index_]; }
  Facts& facts() { return program_.facts[index_]; }
  Program& program() { return program_; }
  const Module& module() const { return module_; }
  const sass::Instruction& instruction() const { return instruction_; }

  void run_with(Action action, Flow flow);
  void bind(const Form& form);

  bool take(std::string_view modifier);
  // The position in `modifiers` of the one that it has.
  std::optional<u32> take_one_of(std::initializer_list<std::string_view> modifiers);
  u32 require_one_of(std::initializer_list<std::string_view> modifiers);
  void ignore(std::initializer_list<std::string_view> modifiers);

  bool has_operand() const { return next_ < instruction_.operands.size(); }
  bool next_is(OperandKind kind) const;
  bool next_is_predicate() const;
  const sass::Operand& operand(OperandKind kind);
  // For a caller that heeds its sign and its suffix.
  const sass::Operand& decorated_operand(OperandKind kind);

  // Each takes the next operand, and binds it to that position of the step's sources or results.
  Slot source(u32 position, u8 words = 1);
  Slot result(u32 position, u8 words = 1);
  Slot predicate_source(u32 position);
  void predicate_result(u32 position);
  // Sets the step's `offset` to the step that the next operand names.
  void target();

  // The same for values that are no operand of their own, such as the parts of an address.
  Slot bind_source(u32 position, const Value& value);
  Slot bind_result(u32 position, const Value& value);
  Slot bind_predicate_source(u32 position, Predicate predicate);
  void bind_predicate_result(u32 position, Predicate predicate);
  // Only notes that the register is read.
  Slot read(const Value& value);

  void need(Slot first, u8 words, Need::Use use, u32 bits = ~0U);

  [[noreturn]] void reject_operands() const;
  void finish() const;

 private:
  Value take_value(u8 words);
  Predicate take_predicate();
  Slot register_slot(const Value& value) const;

  const sass::Instruction& instruction_;
  const Module& module_;
  ConstantPool& pool_;
  Program& program_;
  u32 index_;
  std::vector<std::string_view> modifiers_left_;
  std::size_t next_ = 0;
};

// R`index` or UR`index`, which may be the zero register.
Value vector_value(u8 index, u8 words = 1);
Value uniform_value(u8 index, u8 words = 1);

}  // namespace workbench::emu
