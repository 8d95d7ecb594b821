#include "ptx/module.hpp"

#include <algorithm>

namespace workbench::ptx {

bool Instruction::has(std::string_view suffix) const {
  for (auto at = mnemonic.find(suffix); at != std::string::npos; at = mnemonic.find(suffix, at + 1))
    if (const auto end = at + suffix.size(); end == mnemonic.size() || mnemonic[end] == '.')
      return true;
  return false;
}

bool Instruction::has_result() const {
  if (opcode->results == Results::none || operands.empty()) return false;
  using enum Operand::Kind;
  const auto kind = operands[0].kind;
  if (action() == Action::call) return kind == list;
  return kind == variable || kind == sink || kind == vector || kind == pair;
}

Type Instruction::type_of(std::size_t operand) const {
  switch (opcode->typing) {
    case Typing::same: return types[0];
    case Typing::result_source: return types[operand == 0 ? 0 : 1];
    case Typing::in_order:
      // For halves, wmma names only the types of its result and its accumulator.
      if (types[2] == Type::none && operand > 0) return operand < 3 ? Type::f16 : types[1];
      return operand < types.size() ? types[operand] : Type::none;
  }
  return Type::none;
}

u64 Declaration::size() const {
  u64 bytes = u64{size_of(type)} * lanes;
  for (const auto& dimension : dimensions) bytes *= dimension.value_or(0);
  return bytes;
}

std::vector<const Function*> Module::functions() const {
  std::vector<const Function*> defined;
  for (const Item& item : items)
    if (const auto* function = std::get_if<Function>(&item.content))
      if (function->is_defined) defined.push_back(function);
  return defined;
}

const Function* Module::find_function(std::string_view name) const {
  const auto defined = functions();
  const auto found = std::ranges::find(defined, name, &Function::name);
  return found == defined.end() ? nullptr : *found;
}

}  // namespace workbench::ptx
