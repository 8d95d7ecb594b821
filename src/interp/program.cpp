#include "interp/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/global_memory.hpp"
#include "ptx/print.hpp"

namespace workbench::interp {
namespace {

void mark_read(const ptx::Operand& operand, std::vector<bool>& is_read) {
  if (operand.kind == ptx::Operand::Kind::variable) is_read[operand.index] = true;
  for (const ptx::Operand& part : operand.parts) mark_read(part, is_read);
}

std::vector<bool> find_read_variables(const ptx::Function& function) {
  std::vector<bool> is_read(function.variables.size());
  std::fill_n(is_read.begin(), function.parameters.size() + function.results.size(), true);
  for (const ptx::Statement& statement : function.body)
    if (const auto* instruction = std::get_if<ptx::Instruction>(&statement.content))
      for (std::size_t at = instruction->has_result(); at < instruction->operands.size(); ++at)
        mark_read(instruction->operands[at], is_read);
  return is_read;
}

bool is_idle(const ptx::Statement& statement) {
  if (const auto* verbatim = std::get_if<ptx::Verbatim>(&statement.content))
    return verbatim->text.starts_with('.');
  return !std::holds_alternative<ptx::Instruction>(statement.content);
}

}  // namespace

Fault unsupported(std::string_view what) {
  return {Fault::Kind::unsupported, fmt::format("the interpreter lacks {}", what)};
}

std::string full_name(const ptx::Function* owner, std::string_view name) {
  return (owner == nullptr ? "" : owner->name + " ").append(name);
}

std::string Step::text() const {
  std::string text = instruction() != nullptr ? ptx::print(*instruction())
                                              : std::get<ptx::Verbatim>(statement->content).text;
  if (text.ends_with(';')) text.pop_back();
  std::ranges::replace(text, '\t', ' ');
  return text;
}

u64 Program::place_constant(const Constant& constant) {
  if (constants.size() << Addresses::local_shift == Addresses::first_constant)
    throw unsupported("room for so many constants and parameters");
  constants.push_back(constant);
  return Addresses::first_constant + ((constants.size() - 1) << Addresses::local_shift);
}

u64 Program::place_shared(const ptx::Variable& variable) {
  const auto is_same = [&](const ptx::Variable* other) {
    return other != nullptr && other->is_module_level && variable.is_module_level &&
           other->name == variable.name;
  };
  const std::size_t index =
      variable.is_extern ? 0 : std::ranges::find_if(shared, is_same) - shared.begin();
  if (index == shared.size()) shared.push_back(&variable);
  if (shared.size() >= 1U << (Addresses::rank_shift - Addresses::shared_shift))
    throw unsupported("room for so many shared variables");
  return (index + 1) << Addresses::shared_shift;
}

std::optional<u64> Program::address_of(std::string_view name) {
  if (const auto known = placed_.find(name); known != placed_.end()) return known->second;
  for (std::size_t at = 0; at < module.items.size(); ++at) {
    const auto& content = module.items[at].content;
    if (const auto* function = std::get_if<ptx::Function>(&content))
      if (function->name == name && function->is_defined)
        return u64{device::system_window} << 32 | at;
    const auto* declaration = std::get_if<ptx::Declaration>(&content);
    if (declaration == nullptr || declaration->name != name) continue;
    const auto variable = variables.find(name);
    if (variable == variables.end()) continue;
    if (declaration->space == Space::global) return variable->second.address;
    return placed_[std::string(name)] = place_constant({.variable = variable->second});
  }
  return std::nullopt;
}

const ptx::Function* Program::function_at(u64 address) const {
  const u64 index = address - (u64{device::system_window} << 32);
  return index < module.items.size() ? std::get_if<ptx::Function>(&module.items[index].content)
                                     : nullptr;
}

Routine& Program::routine_of(const ptx::Function& function) {
  const auto [place, is_new] = routines_.try_emplace(&function);
  Routine& routine = place->second;
  if (!is_new) return routine;
  routine.function = &function;
  routine.is_read = find_read_variables(function);
  for (u32 at = 0; at < function.variables.size(); ++at) {
    const ptx::Variable& variable = function.variables[at];
    routine.slot_of.push_back(routine.slots.size());
    std::optional<u64> address;
    if (variable.space == Space::reg) {
      routine.slots.resize(routine.slots.size() + variable.lanes,
                           open_value(0, Why::never_written));
      continue;
    }
    if (variable.space == Space::shared) {
      address = place_shared(variable);
    } else if (function.is_entry && at < function.parameters.size()) {
      address = place_constant({at});
    } else if (variable.space == Space::local || variable.space == Space::param) {
      address = 0;
      routine.locals.push_back(at);
    } else if (variable.is_module_level) {
      address = address_of(variable.name);
    } else if (const auto own = variables.find(full_name(&function, variable.name));
               own != variables.end()) {
      address = variable.space == Space::global ? own->second.address
                                                : place_constant({.variable = own->second});
    }
    if (!address) throw unsupported(fmt::format("the variable {}", variable.name));
    routine.slots.push_back(open_value(*address, Why::address));
  }
  routine.steps.reserve(function.body.size());
  for (const ptx::Statement& statement : function.body)
    steps_.push_back(&routine.steps.emplace_back(
        Step{&statement, static_cast<u32>(steps_.size() + 1), is_idle(statement)}));
  return routine;
}

}  // namespace workbench::interp
