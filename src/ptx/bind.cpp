#include "ptx/bind.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace workbench::ptx {
namespace {

using Globals = std::unordered_map<std::string_view, const Declaration*>;

Variable variable_for(const Declaration& declaration, std::string_view name, bool is_module_level) {
  return {std::string(name),
          declaration.space,
          declaration.size(),
          is_module_level,
          declaration.linkage == ".extern",
          declaration.lanes,
          declaration.type};
}

class Binder {
 public:
  Binder(Function& function, const Globals& globals) : function_(function), globals_(globals) {}

  void bind() {
    function_.variables.clear();
    find_labels();
    open_scope(outermost);
    for (const auto* list : {&function_.parameters, &function_.results})
      for (const Declaration& declaration : *list) {
        declare(declaration).variables[0] = static_cast<u32>(function_.variables.size());
        function_.variables.push_back(variable_for(declaration, declaration.name, false));
      }
    for (u32 at = 0; at < function_.body.size(); ++at) {
      auto& content = function_.body[at].content;
      if (auto* instruction = std::get_if<Instruction>(&content)) {
        if (instruction->guard) bind(*instruction->guard);
        for (Operand& operand : instruction->operands) bind(operand);
      } else if (auto* verbatim = std::get_if<Verbatim>(&content)) {
        for (Operand& name : verbatim->names) bind(name);
      } else if (const auto* declaration = std::get_if<Declaration>(&content)) {
        declare(*declaration);
      } else if (const auto* scope = std::get_if<Scope>(&content)) {
        *scope == Scope::open ? open_scope(at) : close_scope();
      }
    }
  }

 private:
  static constexpr u32 outermost = UINT32_MAX;

  struct Binding {
    std::size_t depth = 0;
    const Declaration* declaration = nullptr;  // null for a label
    u32 label = 0;
    // `%r<1000000>` costs nothing until a register is named.
    std::unordered_map<u64, u32> variables;
  };
  using Shadows = std::vector<Binding>;  // of one name, the innermost last
  using Table = std::unordered_map<std::string_view, Shadows>;

  // A label is seen throughout its scope, even before its place.
  void find_labels() {
    std::vector<u32> open = {outermost};
    for (u32 at = 0; at < function_.body.size(); ++at) {
      const auto& content = function_.body[at].content;
      if (std::holds_alternative<Label>(content)) labels_[open.back()].push_back(at);
      if (const auto* scope = std::get_if<Scope>(&content))
        *scope == Scope::open ? open.push_back(at) : open.pop_back();
    }
  }

  Binding& add(Shadows& shadows) {
    scopes_.back().push_back(&shadows);
    return shadows.emplace_back(Binding{scopes_.size()});
  }

  Binding& declare(const Declaration& declaration) {
    Binding& binding = add((declaration.count ? ranges_ : names_)[declaration.name]);
    binding.declaration = &declaration;
    return binding;
  }

  void open_scope(u32 at) {
    scopes_.emplace_back();
    for (const u32 label : labels_[at])
      add(names_[std::get<Label>(function_.body[label].content).name]).label = label;
  }

  void close_scope() {
    for (Shadows* shadows : scopes_.back()) shadows->pop_back();
    scopes_.pop_back();
  }

  // The innermost binding, and which of a range's registers is meant.
  std::pair<Binding*, u64> find(std::string_view name) {
    std::pair<Binding*, u64> found;
    if (const auto it = names_.find(name); it != names_.end() && !it->second.empty())
      found.first = &it->second.back();
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    const auto range = ranges_.find(name.substr(0, digits));
    const auto number = parse_unsigned(name.substr(digits));
    if (range == ranges_.end() || !number) return found;
    const auto it =
        std::find_if(range->second.rbegin(), range->second.rend(),
                     [&](const Binding& each) { return *number < each.declaration->count; });
    if (it != range->second.rend() && (found.first == nullptr || it->depth >= found.first->depth))
      return {&*it, *number};
    return found;
  }

  void bind(Operand& operand) {
    for (Operand& part : operand.parts) bind(part);
    if (!operand.is_name()) return;
    const std::string_view name = operand.name();
    const auto use = [&](auto& known, const auto& key, const Declaration& declaration,
                         bool global) {
      const auto [it, is_new] =
          known.try_emplace(key, static_cast<u32>(function_.variables.size()));
      if (is_new) function_.variables.push_back(variable_for(declaration, name, global));
      operand.kind = Operand::Kind::variable;
      operand.index = it->second;
    };
    if (const auto [binding, number] = find(name); binding != nullptr) {
      if (binding->declaration != nullptr)
        return use(binding->variables, number, *binding->declaration, false);
      operand.kind = Operand::Kind::label;
      operand.index = binding->label;
    } else if (const auto global = globals_.find(name); global != globals_.end()) {
      use(used_globals_, global->second, *global->second, true);
    } else {
      operand.kind = name.starts_with('%') ? Operand::Kind::special : Operand::Kind::symbol;
    }
  }

  Function& function_;
  const Globals& globals_;
  std::unordered_map<u32, std::vector<u32>> labels_;  // by the brace that opens their scope
  Table names_, ranges_;
  std::vector<std::vector<Shadows*>> scopes_;  // what each open scope has added to
  std::unordered_map<const Declaration*, u32> used_globals_;
};

}  // namespace

void bind_names(Module& module) {
  Globals globals;
  for (Item& item : module.items) {
    if (const auto* declaration = std::get_if<Declaration>(&item.content))
      globals[declaration->name] = declaration;
    if (auto* function = std::get_if<Function>(&item.content)) Binder(*function, globals).bind();
  }
}

}  // namespace workbench::ptx
