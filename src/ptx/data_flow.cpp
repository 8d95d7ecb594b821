#include "ptx/data_flow.hpp"

namespace workbench::ptx {
namespace {

bool is_private(Space space) { return space == Space::local || space == Space::param; }

}  // namespace

NodeId DataFlow::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<NodeId>(nodes.size() - 1);
}

void DataFlow::connect(Edge edge) {
  nodes[edge.from].uses.push_back(edge);
  nodes[edge.to].inputs.push_back(edge);
}

bool is_copy(const DataFlow& flow, const Edge& edge) {
  const Node& to = flow[edge.to];
  if (edge.role == Edge::Role::memory) return is_private(to.space);
  if (edge.role != Edge::Role::value) return false;
  if (to.kind == Node::Kind::store) return is_private(to.space);
  if (to.kind == Node::Kind::merge) return true;
  return to.does(Action::move) && to.instruction->operands[edge.operand].parts.size() <= 1;
}

bool keeps_address(const DataFlow& flow, const Edge& edge) {
  if (is_copy(flow, edge)) return true;
  const Node& to = flow[edge.to];
  if (to.kind != Node::Kind::compute || edge.role != Edge::Role::value) return false;
  if (is_float(to.instruction->types[0])) return false;
  switch (to.instruction->action()) {
    case Action::convert_address:
    case Action::add:
    case Action::combine: return true;
    case Action::mask:  // only one that aligns
      return static_cast<s32>(integer_at(flow, to, 2).value_or(0)) < 0;
    case Action::select: return edge.operand < 3;
    case Action::subtract: return edge.operand == 1;
    case Action::multiply_add:
      return edge.operand == 3 || integer_at(flow, to, 3 - edge.operand) == 1;
    default: return false;
  }
}

const Node& origin_of(const DataFlow& flow, NodeId id) {
  // Copies in code that is never reached can form a circle.
  constexpr int most_copies = 32;
  for (int copies = 0; copies < most_copies; ++copies) {
    const Edge* only = nullptr;
    for (const Edge& edge : flow[id].inputs) {
      if (edge.role == Edge::Role::address || edge.role == Edge::Role::guard) continue;
      if (only != nullptr) return flow[id];
      only = &edge;
    }
    if (only == nullptr || !is_copy(flow, *only)) break;
    id = only->from;
  }
  return flow[id];
}

std::optional<NodeId> input_at(const Node& node, unsigned operand) {
  std::optional<NodeId> found;
  for (const Edge& edge : node.inputs) {
    if (edge.role != Edge::Role::value || edge.operand != operand) continue;
    if (found) return std::nullopt;
    found = edge.from;
  }
  return found;
}

std::optional<u64> integer_at(const DataFlow& flow, const Node& node, unsigned operand) {
  const auto input = input_at(node, operand);
  if (!input) return std::nullopt;
  const Node& origin = origin_of(flow, *input);
  if (origin.kind != Node::Kind::constant || origin.operand->kind != Operand::Kind::integer)
    return std::nullopt;
  return origin.operand->value;
}

}  // namespace workbench::ptx
