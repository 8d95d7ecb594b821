#pragma once

#include <functional>

#include "ptx/module.hpp"

namespace workbench::variants {

// Calls it for each name in the statement, with whether that is written. `Statement` may be const.
template <typename Statement, typename Visit>
void for_each_name(Statement& statement, const Visit& visit) {
  const auto walk = [&](const auto& self, auto& operand, bool is_written) -> void {
    if (operand.is_name()) visit(operand, is_written);
    for (auto& part : operand.parts) self(self, part, is_written);
  };
  if (auto* instruction = std::get_if<ptx::Instruction>(&statement.content)) {
    if (instruction->guard) walk(walk, *instruction->guard, false);
    for (std::size_t at = 0; at < instruction->operands.size(); ++at)
      walk(walk, instruction->operands[at], at == 0 && instruction->has_result());
  } else if (auto* verbatim = std::get_if<ptx::Verbatim>(&statement.content)) {
    for (auto& name : verbatim->names) visit(name, false);
  }
}

// For each statement, whether anything but dead results comes of it.
std::vector<bool> find_needed(const ptx::Function& function);

// The registers that it may read before it has written them.
std::size_t count_unwritten(const ptx::Function& function);

}  // namespace workbench::variants
