#include "verify/source_traits.hpp"

#include <algorithm>
#include <set>

namespace workbench::verify {
namespace {

using ptx::Instruction;
using ptx::Operand;

bool has_any(const Instruction& instruction, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](auto suffix) { return instruction.has(suffix); });
}

bool is_one_of(const Instruction& instruction, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](auto start) { return instruction.mnemonic.starts_with(start); });
}

bool is_all_lanes(const Operand& operand) {
  return operand.kind == Operand::Kind::integer && static_cast<u32>(operand.value) == ~0U;
}

void note_use(const Operand& operand, std::set<u32>& variables) {
  if (operand.kind == Operand::Kind::variable) variables.insert(operand.index);
  for (const Operand& part : operand.parts) note_use(part, variables);
}

class Reader {
 public:
  Reader(const ptx::Module& module, SourceTraits& traits) : module_(module), traits_(traits) {}

  void read(std::string_view name) {
    std::vector<std::string_view> open = {name};
    while (!open.empty()) {
      const ptx::Function* function = module_.find_function(open.back());
      open.pop_back();
      if (function != nullptr && seen_.insert(function).second) read_body(*function, open);
    }
  }

 private:
  void read_body(const ptx::Function& function, std::vector<std::string_view>& called) {
    std::set<u32> masks, varying, tickets, used;
    for (const ptx::Statement& statement : function.body) {
      const auto* instruction = std::get_if<Instruction>(&statement.content);
      if (instruction == nullptr || instruction->operands.empty()) continue;
      const std::vector<Operand>& operands = instruction->operands;
      for (const Operand& operand : operands)
        if (operand.kind == Operand::Kind::symbol) called.push_back(operand.text);
      note_access(*instruction, tickets);
      for (const Operand& operand : std::span(operands).subspan(instruction->has_result() ? 1 : 0))
        note_use(operand, used);
      if (instruction->has_result() &&
          !(is_one_of(*instruction, {"mov."}) && is_all_lanes(operands.back()))) {
        if (operands[0].kind == Operand::Kind::variable) varying.insert(operands[0].index);
        for (const Operand& part : operands[0].parts) varying.insert(part.index);
      }
      if (!is_one_of(*instruction, {"shfl.sync", "vote.sync", "match.", "redux.", "bar.warp."}))
        continue;
      if (operands.back().kind == Operand::Kind::variable)
        masks.insert(operands.back().index);
      else
        traits_.has_partial_masks |= !is_all_lanes(operands.back());
    }
    traits_.has_shared_locks |=
        std::ranges::any_of(tickets, [&](u32 ticket) { return used.contains(ticket); });
    traits_.has_partial_masks |=
        std::ranges::any_of(masks, [&](u32 mask) { return varying.contains(mask); });
  }

  void note_access(const Instruction& instruction, std::set<u32>& tickets) {
    traits_.has_atomic_stores |= is_one_of(instruction, {"st."}) &&
                                 has_any(instruction, {".relaxed", ".release"}) &&
                                 instruction.has(".sys");
    if (has_any(instruction, {".global", ".local", ".param", ".const"})) return;
    traits_.has_volatile_shared |=
        is_one_of(instruction, {"ld.", "st."}) &&
        has_any(instruction, {".volatile", ".relaxed", ".acquire", ".release"});
    if (is_one_of(instruction, {"atom."})) note_use(instruction.operands[0], tickets);
  }

  const ptx::Module& module_;
  SourceTraits& traits_;
  std::set<const ptx::Function*> seen_;
};

}  // namespace

SourceTraits source_traits(const Subject& subject) {
  SourceTraits traits{.is_known = true};
  for (const Program& program : subject.programs) {
    const ptx::Module* module = program.module->ptx();
    if (module == nullptr) return {};
    Reader(*module, traits).read(program.kernel->name);
  }
  return traits;
}

}  // namespace workbench::verify
