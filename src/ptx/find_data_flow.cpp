#include <algorithm>
#include <unordered_map>

#include "ptx/control_flow.hpp"
#include "ptx/data_flow.hpp"
#include "ptx/memory_flow.hpp"
#include "ptx/register_flow.hpp"

namespace workbench::ptx {
namespace {

using Kind = Node::Kind;
using Role = Edge::Role;
using Operands = std::span<const Operand>;

// The parts of a vector or a list, or else the operand itself.
Operands elements_of(const Operand& operand) {
  const bool is_group =
      operand.kind == Operand::Kind::vector || operand.kind == Operand::Kind::list;
  return is_group ? Operands(operand.parts) : Operands(&operand, 1);
}

// One call of a function.
struct Frame {
  const Function& function;
  std::vector<u32> variables;  // the place of each of its own in DataFlow::variables
};

class Builder {
 public:
  explicit Builder(const Module& module) {
    for (const Function* function : module.functions()) functions_[function->name] = function;
  }

  DataFlow build(const Function& kernel) {
    block_ = registers_.add_block();
    add_body(frame_for(kernel));
    registers_.finish();
    connect_memory(flow_);
    return std::move(flow_);
  }

 private:
  Frame frame_for(const Function& function) {
    Frame frame{function};
    for (const Variable& variable : function.variables) {
      u32 id = static_cast<u32>(flow_.variables.size());
      if (variable.is_module_level) id = globals_.try_emplace(variable.name, id).first->second;
      if (id == flow_.variables.size()) flow_.variables.push_back(&variable);
      frame.variables.push_back(id);
    }
    return frame;
  }

  // Goes on from the present block, and leaves it at where the function has returned.
  void add_body(const Frame& frame) {
    calls_.push_back(&frame);
    statements_ += frame.function.body.size() + frame.variables.size();
    const std::vector<Block> blocks = find_blocks(frame.function);
    const u32 after = registers_.add_block(), first = after + 1;
    for (std::size_t i = 0; i < blocks.size(); ++i) registers_.add_block();
    registers_.add_jump(block_, first);
    for (u32 i = 0; i < blocks.size(); ++i) {
      block_ = first + i;
      for (u32 at = blocks[i].begin; at < blocks[i].end; ++at) add(frame.function.body[at]);
      for (const u32 successor : blocks[i].successors)
        registers_.add_jump(block_, first + successor);
      if (blocks[i].returns) registers_.add_jump(block_, after);
    }
    block_ = after;
    calls_.pop_back();
  }

  u32 variable_of(const Operand& operand) const { return calls_.back()->variables[operand.index]; }
  bool is_register(u32 variable) const { return flow_.variables[variable]->space == Space::reg; }
  bool is_in(const Operand& operand, Space space) const {
    return operand.kind == Operand::Kind::variable &&
           flow_.variables[variable_of(operand)]->space == space;
  }

  NodeId read(const Operand& operand, std::size_t lane = 0) {
    if (is_in(operand, Space::reg)) return registers_.read(block_, variable_of(operand));
    if (operand.kind == Operand::Kind::variable)
      return flow_.add({.kind = Kind::variable,
                        .variable = variable_of(operand),
                        .offset = static_cast<s64>(operand.value)});
    if (operand.kind == Operand::Kind::special) {
      const std::string_view selector = operand.selector();
      const s64 axis = selector.empty() ? static_cast<s64>(lane) : selector[1] - 'x';
      return flow_.add({.kind = Kind::special, .offset = axis, .operand = &operand});
    }
    if (operand.parts.empty()) return flow_.add({.kind = Kind::constant, .operand = &operand});
    const NodeId any = flow_.add({});
    read_into(any, operand, 0);
    return any;
  }

  void read_into(NodeId node, const Operand& operand, std::size_t position) {
    if (operand.parts.empty())
      flow_.connect({read(operand), node, Role::value, static_cast<u8>(position)});
    for (const Operand& part : operand.parts) read_into(node, part, position);
  }

  void write(const Operand& operand, NodeId value, bool may_not_happen) {
    for (const Operand& part : operand.parts) write(part, value, may_not_happen);
    if (!is_in(operand, Space::reg)) return;
    if (may_not_happen || !operand.selector().empty()) {
      const NodeId either = flow_.add({});
      flow_.connect({read(operand), either});
      flow_.connect({value, either});
      value = either;
    }
    registers_.write(block_, variable_of(operand), value);
  }

  NodeId add_node(Kind kind, const Instruction& instruction) {
    const NodeId id = flow_.add({.kind = kind, .instruction = &instruction});
    if (instruction.guard) flow_.connect({read(*instruction.guard), id, Role::guard});
    return id;
  }

  void add(const Statement& statement) {
    if (const auto* instruction = std::get_if<Instruction>(&statement.content))
      return add(*instruction);
    const auto* verbatim = std::get_if<Verbatim>(&statement.content);
    if (verbatim == nullptr || verbatim->text.starts_with('.') || verbatim->names.empty()) return;
    const NodeId id = flow_.add({.kind = Kind::unknown});
    for (const Operand& name : verbatim->names) read_into(id, name, 0);
    for (const Operand& name : verbatim->names) write(name, id, true);
  }

  void add(const Instruction& instruction) {
    const Action action = instruction.action();
    const auto& operands = instruction.operands;
    if (action == Action::hint) return;
    if (action == Action::call) return add_call(instruction);
    if (action >= Action::load && action <= Action::copy && operands.size() >= 2)
      return add_accesses(instruction);
    if (action == Action::move && operands.size() == 2 && elements_of(operands[0]).size() > 1)
      return add_unpacking(instruction);

    const NodeId id = add_node(is_pure(action) ? Kind::compute : Kind::effect, instruction);
    const bool accumulates = action == Action::matrix && instruction.has(".mma_async");
    for (std::size_t i = instruction.has_result() && !accumulates ? 1 : 0; i < operands.size(); ++i)
      read_into(id, operands[i], i);
    // A carry is in no register, so nothing would show that it is used.
    if (instruction.has(".cc")) flow_.connect({id, add_node(Kind::effect, instruction)});
    if (instruction.has_result()) write(operands[0], id, instruction.guard.has_value());
  }

  void add_unpacking(const Instruction& move) {
    const Operands results = elements_of(move.operands[0]), sources = elements_of(move.operands[1]);
    const bool is_by_lane = move.has(".v2") || move.has(".v4");
    const auto size = static_cast<u32>(size_of(move.types[0]) / results.size());
    std::vector<NodeId> values;
    for (std::size_t i = 0; i < results.size() && !sources.empty(); ++i) {
      const NodeId id = values.emplace_back(add_node(is_by_lane ? Kind::merge : Kind::part, move));
      flow_.nodes[id].size = size;
      flow_.nodes[id].offset = static_cast<s64>(i * size);
      flow_.connect({read(sources[std::min(i, sources.size() - 1)], i), id, Role::value, 1});
    }
    for (std::size_t i = 0; i < values.size(); ++i)
      write(results[i], values[i], move.guard.has_value());
  }

  // Of one element, at the address in operand `at`.
  NodeId add_access(Kind kind, const Instruction& instruction, std::size_t at, std::size_t lane) {
    const NodeId id = add_node(kind, instruction);
    const Operand& address = instruction.operands[at];
    const Operand& base = address.parts.empty() ? address : address.parts[0];
    const u32 size = size_of(instruction.types[0]);
    Node& node = flow_.nodes[id];
    node.space = instruction.spaces[instruction.action() == Action::copy ? at : 0];
    node.size = size;
    node.offset = static_cast<s64>(lane * size + (is_in(base, Space::reg) ? base.value : 0));
    flow_.connect({read(base), id, Role::address, static_cast<u8>(at)});
    return id;
  }

  void add_accesses(const Instruction& instruction) {
    const Action action = instruction.action();
    const auto& operands = instruction.operands;
    const std::size_t at = instruction.has_result() ? 1 : 0;
    if (action != Action::atomic) add_details(instruction);
    if (action == Action::copy) {
      const NodeId load = add_access(Kind::load, instruction, 1, 0);
      flow_.connect({load, add_access(Kind::store, instruction, 0, 0), Role::value, 1});
    } else if (action == Action::atomic) {
      const NodeId id = add_access(Kind::atomic, instruction, at, 0);
      for (std::size_t i = at + 1; i < operands.size(); ++i) read_into(id, operands[i], i);
      if (at == 1) write(operands[0], id, instruction.guard.has_value());
    } else if (action == Action::store) {
      const Operands values = elements_of(operands[1]);
      for (std::size_t i = 0; i < values.size(); ++i)
        read_into(add_access(Kind::store, instruction, 0, i), values[i], 1);
    } else {
      const Operands results = elements_of(operands[0]);
      std::vector<NodeId> loads;
      for (std::size_t i = 0; i < results.size(); ++i)
        loads.push_back(add_access(Kind::load, instruction, 1, i));
      for (std::size_t i = 0; i < results.size(); ++i)
        write(results[i], loads[i], instruction.guard.has_value());
    }
  }

  // Strides, sizes, cache policies and a tensor's coordinates: neither address nor data.
  void add_details(const Instruction& instruction) {
    std::optional<NodeId> id;
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const Operand& operand = instruction.operands[i];
      const bool is_tensor = operand.kind == Operand::Kind::address && operand.parts.size() > 1;
      if (i < 2 && !is_tensor) continue;
      if (!id) id = add_node(Kind::effect, instruction);
      read_into(*id, is_tensor ? operand.parts.back() : operand, i);
    }
  }

  // An argument or a result may be in a register or in a parameter, at either end.
  NodeId add_passing(Kind kind, u32 variable) {
    const auto size = static_cast<u32>(std::min<u64>(flow_.variables[variable]->size, max_nodes));
    const NodeId id = flow_.add({.kind = kind, .space = Space::param, .size = size});
    flow_.connect({flow_.add({.kind = Kind::variable, .variable = variable}), id, Role::address});
    return id;
  }

  NodeId fetch(u32 variable) {
    return is_register(variable) ? registers_.read(block_, variable)
                                 : add_passing(Kind::load, variable);
  }

  NodeId fetch(const Operand& operand) {
    return is_in(operand, Space::param) ? fetch(variable_of(operand)) : read(operand);
  }

  void deliver(u32 variable, NodeId value) {
    if (is_register(variable)) return registers_.write(block_, variable, value);
    flow_.connect({value, add_passing(Kind::store, variable)});
  }

  // Null where the call cannot be followed.
  const Function* callee_named(const Operand& name) {
    const auto found = functions_.find(name.text);
    if (name.kind != Operand::Kind::variable && found == functions_.end()) return nullptr;
    const auto is_running = [&](const Frame* frame) { return &frame->function == found->second; };
    if (name.kind != Operand::Kind::variable && calls_.size() < max_call_depth &&
        statements_ + flow_.nodes.size() < max_nodes && std::ranges::none_of(calls_, is_running))
      return found->second;
    flow_.has_hidden_code = true;
    return nullptr;
  }

  void add_call(const Instruction& call) {
    const std::size_t at = call.has_result() ? 1 : 0;
    if (at >= call.operands.size()) return;
    const auto list_at = [&](std::size_t i) {
      const bool is_list = i < call.operands.size() && call.operands[i].kind == Operand::Kind::list;
      return is_list ? Operands(call.operands[i].parts) : Operands();
    };
    const Operands results = list_at(0), arguments = list_at(at + 1);
    const u32 before = block_;
    const NodeId effect = add_node(Kind::effect, call);
    registers_.add_jump(before, block_ = registers_.add_block());

    const Function* callee = callee_named(call.operands[at]);
    if (callee != nullptr && callee->parameters.size() == arguments.size() &&
        callee->results.size() == results.size()) {
      add_callee(*callee, arguments, results);
    } else {
      flow_.nodes[effect].kind = Kind::unknown;
      read_into(effect, call.operands[at], at);
      for (const Operand& argument : arguments) flow_.connect({fetch(argument), effect});
      for (const Operand& result : results)
        if (result.kind == Operand::Kind::variable) deliver(variable_of(result), effect);
    }
    const u32 after = registers_.add_block();
    registers_.add_jump(block_, after);
    if (call.guard) registers_.add_jump(before, after);
    block_ = after;
  }

  void add_callee(const Function& callee, Operands arguments, Operands results) {
    Frame frame = frame_for(callee);
    // A parameter at both ends is one piece of memory, which keeps a struct's fields apart.
    const auto share = [&](const Operand& ours, u32& theirs) {
      const bool is_shared = is_in(ours, Space::param) && !is_register(theirs);
      if (is_shared) theirs = variable_of(ours);
      return is_shared;
    };
    for (std::size_t i = 0; i < arguments.size(); ++i)
      if (!share(arguments[i], frame.variables[i]))
        deliver(frame.variables[i], fetch(arguments[i]));
    const auto returned = std::span(frame.variables).subspan(arguments.size());
    for (std::size_t i = 0; i < results.size(); ++i) share(results[i], returned[i]);
    add_body(frame);
    for (std::size_t i = 0; i < results.size(); ++i)
      if (results[i].kind == Operand::Kind::variable && variable_of(results[i]) != returned[i])
        deliver(variable_of(results[i]), fetch(returned[i]));
  }

  DataFlow flow_;
  RegisterFlow registers_{flow_};
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::string_view, u32> globals_;
  std::vector<const Frame*> calls_;  // those under way, the kernel first
  std::size_t statements_ = 0;
  u32 block_ = 0;
};

}  // namespace

DataFlow find_data_flow(const Module& module, const Function& kernel) {
  return Builder(module).build(kernel);
}

}  // namespace workbench::ptx
