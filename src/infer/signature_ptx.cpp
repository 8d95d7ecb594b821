#include <algorithm>
#include <bit>

#include "infer/signature_elements.hpp"
#include "infer/signature_pointers.hpp"
#include "infer/signature_readers.hpp"
#include "infer/signature_types.hpp"

namespace workbench::infer {
namespace {

using ptx::Action;
using ptx::DataFlow;
using ptx::Edge;
using ptx::Node;
using ptx::NodeId;
using ptx::NodeSet;
using workload::Type;
using Kind = Node::Kind;
using Strength = TypeEvidence::Strength;

// All that can have an effect. Any access can, if only by a fault.
NodeSet find_live(const DataFlow& flow) {
  Nodes effects;
  for (NodeId id = 0; id < flow.nodes.size(); ++id)
    if (flow[id].kind >= Kind::load && flow[id].space != ptx::Space::param) effects.push_back(id);
  return reach(flow, effects, ptx::Direction::backward, [](const Edge&) { return true; });
}

void note_special(Signature& signature, std::string_view name, s64 axis) {
  if (name == "%laneid" || name == "%warpid" || name.starts_with("%lanemask"))
    signature.thread_axes[0] = true;
  signature.has_dynamic_shared |= name == "%dynamic_smem_size";
  if (axis < 0 || axis > 2) return;
  signature.thread_axes[axis] |= name == "%tid";
  signature.block_axes[axis] |=
      name == "%ctaid" || name == "%clusterid" || name == "%cluster_ctaid";
  signature.block_size_axes[axis] |= name == "%ntid";
  signature.grid_size_axes[axis] |= name == "%nctaid" || name == "%nclusterid";
}

// Whether the order in which threads arrive can show in the results.
bool minds_order(const Node& atomic, const NodeSet& live) {
  const ptx::Instruction& instruction = *atomic.instruction;
  const bool is_result_used = std::ranges::any_of(atomic.uses, [&](const Edge& edge) {
    return edge.role != Edge::Role::memory && live.contains(edge.to);
  });
  return is_result_used || is_float(instruction.types[0]) || instruction.has(".exch") ||
         instruction.has(".cas");
}

void note_behaviour(Signature& signature, const DataFlow& flow, const NodeSet& live) {
  signature.is_order_dependent = flow.has_hidden_code;
  for (const NodeId id : live.members()) {
    const Node& node = flow[id];
    if (node.kind == Kind::special) note_special(signature, node.operand->name(), node.offset);
    if (node.kind == Kind::variable) {
      const ptx::Variable& variable = *flow.variables[node.variable];
      signature.has_dynamic_shared |= variable.is_extern && variable.space == ptx::Space::shared;
    }
    if (node.kind == Kind::atomic) signature.is_order_dependent |= minds_order(node, live);
    if (node.instruction != nullptr)
      signature.needs_whole_warps |= node.instruction->opcode->is_warp_wide;
  }
}

// A call that was not followed may have reached any function.
void note_hidden_code(Signature& signature, const ptx::Module& module) {
  for (const ptx::Function* function : module.functions())
    for (const ptx::Statement& statement : function->body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement.content);
      if (function->is_entry || instruction == nullptr) continue;
      signature.needs_whole_warps |= instruction->opcode->is_warp_wide;
      for (const ptx::Operand& operand : instruction->operands)
        if (operand.kind == ptx::Operand::Kind::special)
          note_special(signature, operand.name(),
                       operand.selector().empty() ? 0 : operand.selector()[1] - 'x');
    }
}

std::optional<u64> constant_bits(const DataFlow& flow, const Node& node, ptx::Type type) {
  // clang converts a null pointer as it does any other.
  if (node.does(Action::convert_address)) return integer_at(flow, node, 1);
  if (node.kind != Kind::constant) return std::nullopt;
  const ptx::Operand& operand = *node.operand;
  using enum ptx::Operand::Kind;
  if (operand.kind == f64 && type == ptx::Type::f32)
    return std::bit_cast<u32>(static_cast<float>(std::bit_cast<double>(operand.value)));
  if (operand.kind == integer || operand.kind == f32 || operand.kind == f64) return operand.value;
  return std::nullopt;
}

std::vector<u64> tested_values(const DataFlow& flow, const NodeSet& copies, u32 size) {
  std::vector<u64> values;
  for (const NodeId id : copies.members())
    for (const Edge& edge : flow[id].uses) {
      const Node& test = flow[edge.to];
      if (!test.does(Action::compare) || edge.role != Edge::Role::value) continue;
      const ptx::Instruction& instruction = *test.instruction;
      const auto other = input_at(test, 3 - edge.operand);
      if (!other || !(instruction.has(".eq") || instruction.has(".ne") || instruction.has(".equ") ||
                      instruction.has(".neu")))
        continue;
      if (const auto bits = constant_bits(flow, origin_of(flow, *other), instruction.type_of(1)))
        values.push_back(*bits & ~u64{0} >> (64 - 8 * size));
    }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::optional<std::size_t> divisor_of(const DataFlow& flow, const NodeSet& dividend,
                                      const std::vector<NodeSet>& copies) {
  for (const NodeId id : dividend.members())
    for (const Edge& edge : flow[id].uses) {
      const Node& user = flow[edge.to];
      if (edge.operand != 1 || !(user.does(Action::divide) || user.does(Action::remainder)))
        continue;
      const auto divisor = input_at(user, 2);
      for (std::size_t i = 0; divisor && i < copies.size(); ++i)
        if (&copies[i] != &dividend && copies[i].contains(*divisor)) return i;
    }
  return std::nullopt;
}

// The declared type stands, unless it is mere storage for floats: bytes, words or a wide vector.
void settle_type(Slot& slot, const TypeEvidence& evidence, const Declared& declared) {
  const bool is_storage = declared.type && slot.kind == Slot::Kind::pointer &&
                          is_float(evidence.type) &&
                          (size_of(*declared.type) * declared.lanes > 8 ||
                           (!is_float(*declared.type) && evidence.strength == Strength::computed));
  slot.type = declared.type && !is_storage ? *declared.type : evidence.type;
  slot.is_type_certain = declared.type || evidence.strength != Strength::none;
}

void describe_pointer(Slot& slot, const DataFlow& flow, const PointerUse& use,
                      const Declared& declared, const ElementUses& element_uses) {
  Nodes loads;
  for (const NodeId id : use.accesses) {
    const Node& access = flow[id];
    if (access.kind != Kind::store) loads.push_back(id);
    slot.is_written |= access.kind != Kind::load;
    if (access.kind != Kind::atomic) continue;
    const ptx::Instruction& atomic = *access.instruction;
    const bool lowers = atomic.has(".min") || atomic.has(".and") || atomic.has(".dec");
    if (slot.atomic != Slot::Atomic::raising)
      slot.atomic = lowers ? Slot::Atomic::lowering : Slot::Atomic::raising;
  }
  slot.is_read = !loads.empty() || use.escapes || use.accesses.empty();
  slot.is_written |= use.escapes && !declared.is_const;
  if (!is_float(slot.type)) slot.elements = element_uses.classify(loads);
}

// A kernel that copies from one slot to another shows their type if it shows either's.
void share_types(std::vector<Slot>& slots, const std::vector<TypeEvidence>& evidence,
                 const std::vector<std::optional<PointerUse>>& pointers) {
  for (std::size_t from = 0; from < slots.size(); ++from)
    for (std::size_t to = 0; to < slots.size(); ++to) {
      Slot &a = slots[from], &b = slots[to];
      if (!pointers[to] || a.is_type_certain == b.is_type_certain) continue;
      const auto& stores = pointers[to]->accesses;
      if (std::ranges::find_first_of(stores, evidence[from].copied_to) == stores.end()) continue;
      const Slot& known = a.is_type_certain ? a : b;
      Slot& unknown = a.is_type_certain ? b : a;
      if (size_of(known.type) != size_of(unknown.type)) continue;
      unknown.type = known.type;
      unknown.is_type_certain = true;
    }
}

}  // namespace

Signature signature_in_ptx(const ptx::Module& module, const ptx::Function& kernel,
                           const std::vector<Declared>& declared) {
  const DataFlow flow = find_data_flow(module, kernel);
  const NodeSet live = find_live(flow);
  Signature signature;
  note_behaviour(signature, flow, live);
  if (flow.has_hidden_code) note_hidden_code(signature, module);

  const std::vector<Field> fields = find_fields(flow, kernel);
  const auto pointers = find_pointers(flow, kernel, fields, declared);
  std::vector<bool> is_named(kernel.parameters.size());
  for (const NodeId id : live.members())
    if (flow[id].kind == Kind::variable && flow[id].variable < is_named.size())
      is_named[flow[id].variable] = true;

  auto& slots = signature.slots;
  std::vector<TypeEvidence> evidence;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    const ptx::Declaration& parameter = kernel.parameters[field.parameter];
    Slot& slot = slots.emplace_back(Slot{.parameter = field.parameter, .offset = field.offset});
    slot.is_used = is_named[field.parameter];
    if (pointers[i]) slot.kind = Slot::Kind::pointer;
    evidence.push_back(pointers[i]
                           ? type_of_elements(flow, pointers[i]->accesses, pointers[i]->addresses)
                           : type_of_number(flow, field));
    Declared own = declared[field.parameter];
    if (!pointers[i]) {
      if (parameter.type == ptx::Type::f32) own.type = Type::f32;
      if (parameter.type == ptx::Type::f64) own.type = Type::f64;
      if (!own.type && is_signed(parameter.type))
        own.type = workload::integer_type(field.size, true);
      // A number fills its field, and half2 has two in one.
      if (own.type && size_of(*own.type) != field.size) own.type.reset();
      if (size_of(evidence[i].type) != field.size)
        evidence[i] = {workload::integer_type(field.size, false)};
    }
    settle_type(slot, evidence[i], own);
  }
  share_types(slots, evidence, pointers);

  const ElementUses element_uses(flow);
  std::vector<NodeSet> copies;
  for (const Field& field : fields) copies.push_back(copies_of(flow, field));
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Slot& slot = slots[i];
    slot.tested_values = tested_values(flow, copies[i], fields[i].size);
    if (pointers[i])
      describe_pointer(slot, flow, *pointers[i], declared[slot.parameter], element_uses);
    else if (is_float(slot.type))
      slot.kind = Slot::Kind::real;
    else
      slot.divisor = divisor_of(flow, copies[i], copies);
  }

  for (const ptx::Declaration& parameter : kernel.parameters)
    signature.is_struct.push_back(is_aggregate(parameter));
  // A half is passed as two bytes, but it is a number.
  for (const Field& field : fields)
    if (field.size == kernel.parameters[field.parameter].size())
      signature.is_struct[field.parameter] = false;
  return signature;
}

}  // namespace workbench::infer
