#include "variants/tidy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "ptx/bind.hpp"
#include "ptx/lexer.hpp"
#include "variants/liveness.hpp"

namespace workbench::variants {
namespace {

using ptx::Action;
using ptx::Function;
using ptx::Instruction;
using ptx::Operand;
using ptx::Statement;
using ptx::Type;
using Kind = Operand::Kind;

template <typename Content>
const Content* as(const Statement& statement) {
  return std::get_if<Content>(&statement.content);
}

bool keep_only(Function& function, const std::vector<bool>& is_kept) {
  const Statement* first = function.body.data();
  std::vector<Statement> body;
  for (Statement& statement : function.body)
    if (is_kept[&statement - first]) body.push_back(std::move(statement));
  std::swap(body, function.body);
  return body.size() != function.body.size();
}

// Code that nothing leads to, labels that nothing names, and branches over nothing.
void mark_idle_control(const Function& function, std::vector<bool>& is_kept) {
  std::set<u32> named;
  for (const Statement& statement : function.body)
    for_each_name(statement, [&](const Operand& name, bool) {
      if (name.kind == Kind::label) named.insert(name.index);
    });
  bool is_reached = true;
  for (u32 at = 0; at < function.body.size(); ++at) {
    const Statement& statement = function.body[at];
    if (as<ptx::Location>(statement) != nullptr) is_kept[at] = false;
    if (as<ptx::Label>(statement) != nullptr) {
      const bool names_table =
          at + 1 < is_kept.size() && as<ptx::Verbatim>(function.body[at + 1]) != nullptr;
      is_kept[at] = named.contains(at) || names_table;
      is_reached |= is_kept[at];
    }
    const auto* instruction = as<Instruction>(statement);
    if (instruction == nullptr) continue;
    const Action action = instruction->action();
    if (!is_reached) is_kept[at] = false;
    if (!instruction->guard &&
        (action == Action::branch || action == Action::leave || action == Action::stop))
      is_reached = false;
    if (action != Action::branch || instruction->operands.empty()) continue;
    u32 next = at + 1;
    while (next < is_kept.size() && as<Instruction>(function.body[next]) == nullptr) ++next;
    if (const u32 target = instruction->operands[0].index; at < target && target < next)
      is_kept[at] = false;
  }
}

// The literal that an instruction takes for these bits, if it is known to take one there.
std::optional<Operand> literal_for(const Instruction& user, u64 bits, u64 size) {
  const Type type = user.types[0];
  if (!is_pure(user.action()) || user.action() == Action::convert || user.opcode->is_warp_wide ||
      user.action() == Action::convert_address || user.mnemonic.starts_with('v') ||
      lane_of(type) != type || size == 0)
    return std::nullopt;
  if (std::ranges::none_of(user.types, ptx::is_float))
    return Operand{.kind = Kind::integer, .value = bits};
  if (user.types[1] != Type::none || size != size_of(type) || size < 4) return std::nullopt;
  return Operand{.kind = size == 4 ? Kind::f32 : Kind::f64, .value = bits};
}

// Up to the next label, or to where either register changes.
bool pass_on_copy(Function& function, std::size_t place) {
  const auto* move = as<Instruction>(function.body[place]);
  if (move == nullptr || function.body[place].line != 0 || move->action() != Action::move ||
      move->guard || move->operands[0].kind != Kind::variable)
    return false;
  const Operand &to = move->operands[0], &from = move->operands[1];
  const ptx::Variable& target = function.variables[to.index];
  const bool is_copy = from.kind == Kind::variable && from.index != to.index && !from.is_negated &&
                       function.variables[from.index].space == ptx::Space::reg &&
                       function.variables[from.index].type == target.type;
  if (!is_copy && (from.kind < Kind::integer || from.kind > Kind::f64)) return false;
  bool has_changed = false, holds = true;
  for (std::size_t at = place + 1; holds && at < function.body.size(); ++at) {
    Statement& statement = function.body[at];
    if (as<ptx::Label>(statement) != nullptr || as<ptx::Verbatim>(statement) != nullptr) break;
    auto* user = std::get_if<Instruction>(&statement.content);
    for_each_name(statement, [&](Operand& name, bool is_written) {
      if (name.kind != Kind::variable) return;
      if (is_written) holds &= name.index != to.index && !(is_copy && name.index == from.index);
      if (is_written || name.index != to.index) return;
      const bool is_whole =
          std::ranges::any_of(user->operands, [&](auto& one) { return &one == &name; });
      if (is_copy) {
        name.text = from.text;
        name.index = from.index;
        has_changed = true;
      } else if (const auto literal = literal_for(*user, from.value, target.size);
                 literal && is_whole && user->operands[0].kind != Kind::vector) {
        name = *literal;
        has_changed = true;
      }
    });
  }
  return has_changed;
}

// A branch to a branch goes straight to where that leads, unless that is yet another.
bool shorten_jumps(Function& function) {
  const auto jump_at = [&](const Operand& label) -> const Operand* {
    if (label.kind != Kind::label) return nullptr;
    for (const Statement& statement : std::span(function.body).subspan(label.index))
      if (as<ptx::Label>(statement) == nullptr) {
        const auto* first = as<Instruction>(statement);
        const bool is_jump = first != nullptr && first->action() == Action::branch &&
                             !first->guard && !first->operands.empty();
        return is_jump ? first->operands.data() : nullptr;
      }
    return nullptr;
  };
  bool has_changed = false;
  for (Statement& statement : function.body) {
    auto* branch = std::get_if<Instruction>(&statement.content);
    if (branch == nullptr || branch->action() != Action::branch || branch->operands.empty())
      continue;
    if (const Operand* next = jump_at(branch->operands[0]);
        next != nullptr && jump_at(*next) == nullptr) {
      branch->operands[0] = *next;
      has_changed = true;
    }
  }
  return has_changed;
}

bool simplify(Function& function) {
  bool has_changed = shorten_jumps(function);
  for (std::size_t at = 0; at < function.body.size(); ++at)
    has_changed |= pass_on_copy(function, at);
  std::vector<bool> is_kept = find_needed(function);
  mark_idle_control(function, is_kept);
  for (std::size_t at = 0; at < function.body.size(); ++at)
    if (auto* instruction = std::get_if<Instruction>(&function.body[at].content)) {
      // After an edit, the lanes may no longer agree.
      if (instruction->guard && instruction->mnemonic == "bra.uni") instruction->mnemonic = "bra";
      const auto& operands = instruction->operands;
      if (function.body[at].line == 0 && instruction->action() == Action::move &&
          operands[0].is_name() && operands[0].text == operands[1].text)
        is_kept[at] = false;
    }
  return keep_only(function, is_kept) || has_changed;
}

struct RegisterClass {
  std::string_view prefix;
  Type type;
};

RegisterClass class_of(const ptx::Variable& variable) {
  if (variable.type == Type::f32) return {"%f", Type::f32};
  if (variable.type == Type::f64) return {"%fd", Type::f64};
  switch (variable.size) {
    case 0: return {"%p", Type::pred};
    case 1: return {"%rc", Type::b8};
    case 2: return {"%rs", Type::b16};
    case 4: return {"%r", Type::b32};
    case 8: return {"%rd", Type::b64};
    default: return {"%rq", Type::b128};
  }
}

bool can_rename(const Function& function) {
  const std::size_t own = function.parameters.size() + function.results.size();
  for (std::size_t at = 0; at < function.variables.size(); ++at)
    if (const ptx::Variable& variable = function.variables[at];
        variable.space == ptx::Space::reg && (variable.lanes > 1 || variable.is_module_level ||
                                              (at < own && std::isdigit(variable.name.back()))))
      return false;
  const auto is_text = [](const Operand& operand) {
    return operand.kind == Kind::expression && !operand.parts.empty();
  };
  return std::ranges::none_of(function.body, [&](const Statement& statement) {
    if (const auto* verbatim = as<ptx::Verbatim>(statement))
      return !verbatim->text.starts_with('.');
    const auto* instruction = as<Instruction>(statement);
    return instruction != nullptr && std::ranges::any_of(instruction->operands, [&](auto& operand) {
             return is_text(operand) || std::ranges::any_of(operand.parts, is_text);
           });
  });
}

void declare_registers_anew(Function& function) {
  std::map<u32, std::string> names;
  std::map<Type, ptx::Declaration> ranges;
  for (Statement& statement : function.body)
    for_each_name(statement, [&](Operand& name, bool) {
      if (name.kind != Kind::variable ||
          name.index < function.parameters.size() + function.results.size() ||
          function.variables[name.index].space != ptx::Space::reg)
        return;
      std::string& renamed = names[name.index];
      const auto [prefix, type] = class_of(function.variables[name.index]);
      ptx::Declaration& range =
          ranges
              .try_emplace(type,
                           ptx::Declaration{.type = type, .name = std::string(prefix), .count = 0})
              .first->second;
      if (renamed.empty()) renamed = fmt::format("{}{}", prefix, (*range.count)++);
      name.text = renamed + std::string(name.selector());
    });
  std::erase_if(function.body, [](const Statement& statement) {
    return as<ptx::Declaration>(statement) != nullptr &&
           as<ptx::Declaration>(statement)->space == ptx::Space::reg;
  });
  auto place = function.body.begin();
  for (auto& [type, range] : ranges) place = function.body.insert(place, {0, std::move(range)}) + 1;
}

// Those of variables that nothing names, and braces around none.
void drop_idle_declarations(Function& function) {
  std::set<std::string_view> named;
  for (const ptx::Variable& variable : function.variables) named.insert(variable.name);
  std::vector<bool> is_kept(function.body.size(), true);
  std::vector<std::pair<std::size_t, bool>> scopes;  // where each opens, and whether it is needed
  for (std::size_t at = 0; at < function.body.size(); ++at) {
    const Statement& statement = function.body[at];
    const auto* declaration = as<ptx::Declaration>(statement);
    if (declaration != nullptr && !declaration->count)
      is_kept[at] = named.contains(declaration->name);
    if (((declaration != nullptr && is_kept[at]) || as<ptx::Label>(statement) != nullptr) &&
        !scopes.empty())
      scopes.back().second = true;
    const auto* scope = as<ptx::Scope>(statement);
    if (scope != nullptr && *scope == ptx::Scope::open) scopes.emplace_back(at, false);
    if (scope == nullptr || *scope == ptx::Scope::open) continue;
    is_kept[at] = is_kept[scopes.back().first] = scopes.back().second;
    scopes.pop_back();
  }
  keep_only(function, is_kept);
}

std::string_view name_of(const ptx::Item& item) {
  if (const auto* function = std::get_if<Function>(&item.content)) return function->name;
  const auto* declaration = std::get_if<ptx::Declaration>(&item.content);
  return declaration != nullptr ? std::string_view(declaration->name) : "";
}

void drop_unused_items(ptx::Module& module, std::string_view entry) {
  std::multimap<std::string_view, const ptx::Item*> items;
  for (const ptx::Item& item : module.items) items.emplace(name_of(item), &item);
  std::set<std::string, std::less<>> used;
  for (std::vector<std::string_view> open = {entry}; !open.empty();) {
    const std::string_view name = open.back();
    open.pop_back();
    const auto [first, end] = items.equal_range(name);
    if (first == end || !used.emplace(name).second) continue;
    for (auto item = first; item != end; ++item)
      if (const auto* function = std::get_if<Function>(&item->second->content)) {
        for (const Statement& statement : function->body)
          for_each_name(statement, [&](const Operand& operand, bool) {
            if (items.contains(operand.name())) open.push_back(operand.name());
          });
      } else {
        ptx::Lexer lexer(std::get<ptx::Declaration>(item->second->content).initializer);
        for (auto token = lexer.next(); token.kind != ptx::Token::Kind::end; token = lexer.next())
          open.push_back(token.text);
      }
  }
  std::erase_if(module.items, [&](const ptx::Item& item) {
    const auto* verbatim = std::get_if<ptx::Verbatim>(&item.content);
    return std::holds_alternative<ptx::SourceFile>(item.content) ||
           (verbatim != nullptr && verbatim->text.starts_with(".section")) ||
           (!name_of(item).empty() && !used.contains(name_of(item)));
  });
  for (ptx::Item& item : module.items)
    if (auto* directive = std::get_if<ptx::Directive>(&item.content))
      std::erase(directive->operands, "debug");
}

}  // namespace

void tidy(ptx::Module& module, std::string_view entry) {
  const auto for_each_function = [&](const std::function<bool(Function&)>& change) {
    bool has_changed = false;
    for (ptx::Item& item : module.items)
      if (auto* function = std::get_if<Function>(&item.content)) has_changed |= change(*function);
    if (has_changed) bind_names(module);
    return has_changed;
  };
  drop_unused_items(module, entry);
  while (for_each_function(simplify)) continue;
  drop_unused_items(module, entry);
  for_each_function([](Function& function) {
    if (can_rename(function)) declare_registers_anew(function);
    return true;
  });
  for_each_function([](Function& function) {
    drop_idle_declarations(function);
    return true;
  });
}

}  // namespace workbench::variants
