#include "variants/liveness.hpp"

#include <map>

namespace workbench::variants {
namespace {

using ptx::Action;

// A bit for each variable, and a last one for the carry.
class Live {
 public:
  explicit Live(std::size_t variables = 0) : words_(variables / 64 + 1) {}

  bool has(u32 index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
  void add(u32 index) { words_[index / 64] |= u64{1} << index % 64; }
  void remove(u32 index) { words_[index / 64] &= ~(u64{1} << index % 64); }
  // True if that added any.
  bool include(const Live& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    u64 added = 0;
    for (std::size_t at = 0; at < other.words_.size(); ++at) {
      added |= other.words_[at] & ~words_[at];
      words_[at] |= other.words_[at];
    }
    return added != 0;
  }

 private:
  std::vector<u64> words_;
};

class Liveness {
 public:
  explicit Liveness(const ptx::Function& function)
      : function_(function), carry_(function.variables.size()), at_end_(carry_) {
    for (u32 at = 0; at < function.results.size(); ++at)
      at_end_.add(function.parameters.size() + at);
  }

  // From the last statement to the first. False once that teaches nothing new.
  bool pass(std::vector<bool>& is_needed) {
    bool has_grown = false;
    Live live = at_end_;
    for (u32 at = function_.body.size(); at-- > 0;) {
      const ptx::Statement& statement = function_.body[at];
      if (std::holds_alternative<ptx::Label>(statement.content))
        has_grown |= at_label_[at].include(live);
      const auto* instruction = std::get_if<ptx::Instruction>(&statement.content);
      is_needed[at] = instruction == nullptr || step_over(statement, *instruction, live);
      if (!is_needed[at]) continue;
      for_each_name(statement, [&](const ptx::Operand& name, bool is_written) {
        if (!is_written && name.kind == ptx::Operand::Kind::variable) live.add(name.index);
      });
    }
    at_start = std::move(live);
    return has_grown;
  }

  Live at_start;

 private:
  // Takes out what it writes. False if nothing needs that.
  bool step_over(const ptx::Statement& statement, const ptx::Instruction& instruction, Live& live) {
    const Action action = instruction.action();
    if (!instruction.guard && (action == Action::branch || action == Action::leave))
      live = Live(carry_);
    if (action == Action::leave) live.include(at_end_);
    for (const auto& [label, there] : at_label_)
      if (action == Action::branch_indexed ||
          (action == Action::branch && !instruction.operands.empty() &&
           instruction.operands[0].index == label))
        live.include(there);
    const bool sets_carry = instruction.has(".cc");
    bool is_needed =
        (!is_pure(action) && action != Action::load) || (sets_carry && live.has(carry_));
    for_each_name(statement, [&](const ptx::Operand& name, bool is_written) {
      if (!is_written || name.kind != ptx::Operand::Kind::variable) return;
      is_needed |= live.has(name.index);
      if (!instruction.guard && name.selector().empty()) live.remove(name.index);
    });
    if (!is_needed) return false;
    if (sets_carry && !instruction.guard) live.remove(carry_);
    if (const auto name = instruction.opcode->name;
        name == "addc" || name == "subc" || name == "madc")
      live.add(carry_);
    return true;
  }

  const ptx::Function& function_;
  u32 carry_;
  Live at_end_;
  std::map<u32, Live> at_label_;
};

}  // namespace

std::vector<bool> find_needed(const ptx::Function& function) {
  std::vector<bool> is_needed(function.body.size());
  for (Liveness liveness(function); liveness.pass(is_needed);) continue;
  return is_needed;
}

std::size_t count_unwritten(const ptx::Function& function) {
  std::vector<bool> is_needed(function.body.size());
  Liveness liveness(function);
  while (liveness.pass(is_needed)) continue;
  std::size_t count = liveness.at_start.has(function.variables.size());
  for (u32 at = function.parameters.size(); at < function.variables.size(); ++at)
    count += function.variables[at].space == ptx::Space::reg && liveness.at_start.has(at);
  return count;
}

}  // namespace workbench::variants
