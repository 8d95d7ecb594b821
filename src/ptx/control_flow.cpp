#include "ptx/control_flow.hpp"

#include <algorithm>

namespace workbench::ptx {
namespace {

// The instruction, if the statement is one that ends a block.
const Instruction* jump_in(const Statement& statement) {
  const auto* instruction = std::get_if<Instruction>(&statement.content);
  if (instruction == nullptr) return nullptr;
  const Action action = instruction->action();
  const bool jumps = action == Action::branch || action == Action::branch_indexed ||
                     action == Action::leave || action == Action::stop;
  return jumps ? instruction : nullptr;
}

// An indexed branch names a label that is followed by `.branchtargets a, b, c;`.
const std::vector<Operand>& targets_of(const Instruction& jump,
                                       const std::vector<Statement>& body) {
  if (jump.action() == Action::branch_indexed && !jump.operands.empty()) {
    const Operand& table = jump.operands.back();
    if (table.kind == Operand::Kind::label && table.index + 1 < body.size())
      if (const auto* list = std::get_if<Verbatim>(&body[table.index + 1].content))
        return list->names;
  }
  return jump.operands;
}

}  // namespace

std::vector<Block> find_blocks(const Function& function) {
  const auto& body = function.body;
  std::vector<Block> blocks(1);
  for (u32 at = 0; at < body.size(); ++at) {
    if (at > 0 && (std::holds_alternative<Label>(body[at].content) || jump_in(body[at - 1])))
      blocks.push_back({at});
    blocks.back().end = at + 1;
  }

  for (u32 index = 0; index < blocks.size(); ++index) {
    Block& block = blocks[index];
    const Instruction* jump = block.end > 0 ? jump_in(body[block.end - 1]) : nullptr;
    if (jump == nullptr || jump->guard) {
      block.returns = index + 1 == blocks.size();
      if (!block.returns) block.successors.push_back(index + 1);
    }
    if (jump == nullptr) continue;
    block.returns |= jump->action() == Action::leave;
    for (const Operand& target : targets_of(*jump, body))
      if (target.kind == Operand::Kind::label)
        block.successors.push_back(static_cast<u32>(
            std::ranges::lower_bound(blocks, target.index, {}, &Block::begin) - blocks.begin()));
  }
  return blocks;
}

}  // namespace workbench::ptx
