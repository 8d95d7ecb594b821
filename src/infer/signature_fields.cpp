#include "infer/signature_fields.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace workbench::infer {
namespace {

using ptx::Action;
using ptx::DataFlow;
using ptx::Edge;
using ptx::Node;
using ptx::NodeId;
using Kind = Node::Kind;

// Bytes of a struct on their way through the kernel.
struct Piece {
  NodeId node;
  s64 offset;
  u32 size;
  NodeId cut_at;  // where they were last picked out of more
};

// The members, by offset. Unoptimised code copies a struct in words of any size before it picks a
// member out, so a load counts only when what it read is put to use.
std::map<s64, Field> used_members(const DataFlow& flow, std::vector<Piece> pieces, u64 size) {
  std::map<s64, Field> members;
  std::set<std::pair<NodeId, s64>> seen;
  while (!pieces.empty()) {
    const Piece piece = pieces.back();
    pieces.pop_back();
    if (piece.offset < 0 || static_cast<u64>(piece.offset) + piece.size > size) continue;
    if (!seen.insert({piece.node, piece.offset}).second) continue;
    const Node& from = flow[piece.node];
    for (const Edge& edge : from.uses) {
      const Node& to = flow[edge.to];
      if (to.kind == Kind::part) {
        pieces.push_back({edge.to, piece.offset + to.offset, to.size, edge.to});
      } else if (!is_copy(flow, edge)) {
        Field& member = members[piece.offset];
        member.size = std::max(member.size, piece.size);
        member.values.push_back(piece.cut_at);
      } else if (from.kind == Kind::store && to.kind == Kind::load) {
        pieces.push_back({edge.to, piece.offset + to.offset - from.offset, to.size, edge.to});
      } else {
        pieces.push_back({edge.to, piece.offset, piece.size, piece.cut_at});
      }
    }
  }
  return members;
}

void add_members(const DataFlow& flow, u32 parameter, u64 size, const Nodes& loads,
                 std::vector<Field>& fields) {
  std::vector<Piece> pieces;
  for (const NodeId load : loads)
    pieces.push_back({load, flow[load].offset, flow[load].size, load});
  auto members = used_members(flow, std::move(pieces), size);

  // An array that is indexed at run time is taken to reach the next member of another kind.
  constexpr u32 most_elements = 64;
  for (const NodeId id : loads) {
    const Node& load = flow[id];
    for (u32 i = 1; load.is_indexed && load.offset >= 0 && i < most_elements; ++i) {
      const s64 offset = load.offset + s64{i} * load.size;
      if (static_cast<u64>(offset) + load.size > size || members.contains(offset)) break;
      members[offset] = {.size = load.size, .values = {id}};
    }
  }

  s64 end = 0;
  for (auto& [offset, member] : members) {
    if (offset < end || member.size == 0 || member.size > 8) continue;
    end = offset + member.size;
    fields.push_back({parameter, static_cast<u32>(offset), member.size, std::move(member.values)});
  }
}

bool keeps_value(const DataFlow& flow, const Edge& edge) {
  const Node& to = flow[edge.to];
  if (is_copy(flow, edge)) return true;
  if (edge.role != Edge::Role::value) return false;
  if (to.does(Action::convert))
    return !is_float(to.instruction->types[0]) && !is_float(to.instruction->types[1]);
  // A bool or a char is cleared of the upper bits of its register.
  if (to.does(Action::mask)) return integer_at(flow, to, 2) == 0xff;
  return to.does(Action::convert_address);
}

}  // namespace

bool is_aggregate(const ptx::Declaration& parameter) {
  const u64 size = parameter.size();
  return !parameter.dimensions.empty() || parameter.lanes > 1 || size == 0 || size > 8;
}

std::vector<Field> find_fields(const DataFlow& flow, const ptx::Function& kernel) {
  std::vector<Nodes> loads(kernel.parameters.size());
  for (NodeId id = 0; id < flow.nodes.size(); ++id)
    if (flow[id].kind == Kind::load && flow[id].variable < loads.size())
      loads[flow[id].variable].push_back(id);

  std::vector<Field> fields;
  for (u32 i = 0; i < loads.size(); ++i) {
    const ptx::Declaration& parameter = kernel.parameters[i];
    if (is_aggregate(parameter))
      add_members(flow, i, parameter.size(), loads[i], fields);
    else
      fields.push_back({i, 0, static_cast<u32>(parameter.size()), std::move(loads[i])});
  }
  return fields;
}

ptx::NodeSet copies_of(const DataFlow& flow, const Field& field) {
  const auto forward = [&](const Nodes& starts, const auto& is_allowed) {
    return reach(flow, starts, ptx::Direction::forward,
                 [&](const Edge& edge) { return keeps_value(flow, edge) && is_allowed(edge.to); });
  };
  const auto any = [](NodeId) { return true; };
  const ptx::NodeSet may_hold = forward(field.values, any);
  Nodes mixed;
  for (const NodeId id : may_hold.members())
    for (const Edge& edge : flow[id].inputs)
      if (is_copy(flow, edge) && !may_hold.contains(edge.from) &&
          std::ranges::count(field.values, id) == 0)
        mixed.push_back(id);
  const ptx::NodeSet may_differ = forward(mixed, any);
  return forward(field.values, [&](NodeId id) { return !may_differ.contains(id); });
}

}  // namespace workbench::infer
