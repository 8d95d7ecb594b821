#include "variants/variant.hpp"

#include <algorithm>
#include <map>

#include "ptx/bind.hpp"
#include "ptx/parse.hpp"
#include "variants/tidy.hpp"

namespace workbench::variants {
namespace {

using Changes = std::map<Position, const Edit::Change*>;

void append_statements(const std::string& text, std::vector<ptx::Statement>& body) {
  if (text.empty()) return;
  ptx::Module parsed = ptx::parse(".func f() {" + text + "}", "");
  for (ptx::Statement& statement : std::get<ptx::Function>(parsed.items.at(0).content).body)
    body.push_back({0, std::move(statement.content)});
}

void change_body(ptx::Function& function, u32 item, const Changes& changes) {
  std::vector<ptx::Statement> body;
  for (u32 at = 0; at < function.body.size(); ++at) {
    const auto change = changes.find({item, at});
    if (change == changes.end() || change->second->keeps_own)
      body.push_back(std::move(function.body[at]));
    if (change != changes.end()) append_statements(change->second->text, body);
  }
  function.body = std::move(body);
}

}  // namespace

const ptx::Operand* Located::result() const {
  if (!instruction->has_result()) return nullptr;
  const ptx::Operand& all = instruction->operands[0];
  const bool is_wrapped = all.kind == ptx::Operand::Kind::pair ||
                          (all.kind == ptx::Operand::Kind::list && all.parts.size() == 1);
  const ptx::Operand& first = is_wrapped ? all.parts[0] : all;
  const bool is_plain = first.kind == ptx::Operand::Kind::variable &&
                        variable(first).space == ptx::Space::reg && variable(first).lanes == 1 &&
                        variable(first).size != 1 && variable(first).size <= 8;
  return is_plain ? &first : nullptr;
}

std::vector<Located> instructions_of(const ptx::Module& module) {
  std::vector<Located> all;
  for (u32 item = 0; item < module.items.size(); ++item)
    if (const auto* function = std::get_if<ptx::Function>(&module.items[item].content))
      for (u32 at = 0; at < function->body.size(); ++at)
        if (const auto* instruction = std::get_if<ptx::Instruction>(&function->body[at].content))
          all.push_back({{item, at}, function, instruction});
  return all;
}

Variant apply(const Variant& variant, std::span<const Edit> edits, bool tidies) {
  Variant result = variant;
  Changes changes;
  for (const Edit& edit : edits) {
    if (std::ranges::any_of(edit.changes, [&](auto& one) { return changes.contains(one.at); }))
      continue;
    for (const Edit::Change& change : edit.changes) changes[change.at] = &change;
    if (edit.on_call) edit.on_call(result);
  }
  if (changes.empty() && !edits.empty()) return result;
  auto module = std::make_shared<ptx::Module>(*variant.ptx);
  for (u32 item = 0; item < module->items.size(); ++item)
    if (auto* function = std::get_if<ptx::Function>(&module->items[item].content))
      change_body(*function, item, changes);
  bind_names(*module);
  if (tidies) tidy(*module, variant.entry);
  result.ptx = std::move(module);
  return result;
}

}  // namespace workbench::variants
