#include "infer/signature_elements.hpp"

#include <algorithm>

namespace workbench::infer {
namespace {

using ptx::Action;
using ptx::DataFlow;
using ptx::Direction;
using ptx::Edge;
using ptx::Node;
using ptx::NodeId;
using ptx::NodeSet;
using ptx::Space;
using Elements = Slot::Elements;
using Kind = Node::Kind;

bool is_integer_step(const DataFlow& flow, const Edge& edge) {
  const Node& to = flow[edge.to];
  return edge.role == Edge::Role::value && to.kind == Kind::compute &&
         std::ranges::none_of(to.instruction->types, ptx::is_float);
}

// `n - (n & 3)`, which is how an unrolled loop finds where its remainder starts.
bool rounds_down(const DataFlow& flow, const Node& subtraction) {
  const auto taken = input_at(subtraction, 2);
  return taken && origin_of(flow, *taken).does(Action::mask);
}

// Whether a large value stays large. One that is masked or hashed is a valid index whatever it is.
bool grows_with(const DataFlow& flow, const Edge& edge) {
  const Node& to = flow[edge.to];
  if (is_copy(flow, edge) || edge.role == Edge::Role::memory) return true;
  if (to.kind == Kind::store) return edge.role == Edge::Role::value && to.space == Space::shared;
  if (to.kind == Kind::part) return true;
  if (!is_integer_step(flow, edge)) return false;
  const bool has_sign = is_signed(to.instruction->types[0]);
  switch (to.instruction->action()) {
    case Action::select:
    case Action::permute: return edge.operand < 3;
    case Action::subtract: return !rounds_down(flow, to);
    case Action::mask: return integer_at(flow, to, 2) == UINT32_MAX;
    case Action::shift_right: return edge.operand == 1 && integer_at(flow, to, 2).value_or(32) < 16;
    case Action::remainder: return edge.operand == 1 && has_sign;
    case Action::shuffle:
    case Action::shift_left:
    case Action::divide: return edge.operand == 1;
    case Action::compare:
    case Action::matrix:
    case Action::compute: return false;
    default: return true;
  }
}

NodeSet growing_with(const DataFlow& flow, const Nodes& starts) {
  return reach(flow, starts, Direction::forward,
               [&](const Edge& edge) { return grows_with(flow, edge); });
}

template <typename Test>
Nodes nodes_where(const DataFlow& flow, Test test) {
  Nodes nodes;
  for (NodeId id = 0; id < flow.nodes.size(); ++id)
    if (test(flow[id])) nodes.push_back(id);
  return nodes;
}

// For each node, a number that it shares with those on a circle with it: Kosaraju's algorithm.
template <typename Passes>
Nodes find_components(const DataFlow& flow, Passes passes) {
  const auto count = static_cast<NodeId>(flow.nodes.size());
  Nodes finished;
  std::vector<bool> is_seen(count);
  std::vector<std::pair<NodeId, std::size_t>> path;
  const auto enter = [&](NodeId id) {
    if (!is_seen[id]) path.emplace_back(id, 0);
    is_seen[id] = true;
  };
  for (NodeId root = 0; root < count; ++root)
    for (enter(root); !path.empty();) {
      auto& [id, done] = path.back();
      if (done == flow[id].uses.size()) {
        finished.push_back(id);
        path.pop_back();
      } else if (const Edge& edge = flow[id].uses[done++]; passes(edge)) {
        enter(edge.to);
      }
    }

  Nodes components(count, count);
  for (; !finished.empty(); finished.pop_back())
    for (Nodes pending = {finished.back()}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (components[id] != count) continue;
      components[id] = finished.back();
      for (const Edge& edge : flow[id].inputs)
        if (passes(edge)) pending.push_back(edge.from);
    }
  return components;
}

// An addition that feeds itself is a counter, unless it sums what is loaded.
NodeSet find_counters(const DataFlow& flow) {
  const auto adds = [&](const Edge& edge) {
    const Node& to = flow[edge.to];
    return (to.does(Action::add) || to.does(Action::subtract)) && is_integer_step(flow, edge);
  };
  const Nodes components =
      find_components(flow, [&](const Edge& edge) { return is_copy(flow, edge) || adds(edge); });
  const NodeSet loaded = growing_with(
      flow, nodes_where(flow, [](const Node& node) {
        return node.kind == Kind::load && node.space != Space::param && node.space != Space::local;
      }));
  NodeSet counters(flow);
  for (NodeId id = 0; id < flow.nodes.size(); ++id) {
    bool feeds_itself = false, sums_data = false;
    for (const Edge& edge : flow[id].inputs) {
      if (!adds(edge)) continue;
      const bool is_inside = components[edge.from] == components[id];
      feeds_itself |= is_inside;
      sums_data |= !is_inside && loaded.contains(edge.from);
    }
    if (feeds_itself && !sums_data) counters.insert(id);
  }
  return counters;
}

NodeSet find_positions(const DataFlow& flow, const NodeSet& counters) {
  Nodes starts = nodes_where(flow, [](const Node& node) {
    return node.kind == Kind::special && !node.operand->name().starts_with("%n");
  });
  starts.insert(starts.end(), counters.members().begin(), counters.members().end());
  return reach(flow, starts, Direction::forward, [&](const Edge& edge) {
    return is_copy(flow, edge) ||
           (is_integer_step(flow, edge) && !flow[edge.to].does(Action::compare) &&
            !(flow[edge.to].does(Action::select) && edge.operand == 3));
  });
}

template <typename Test>
bool any_use(const DataFlow& flow, const NodeSet& values, Test test) {
  return std::ranges::any_of(values.members(),
                             [&](NodeId id) { return std::ranges::any_of(flow[id].uses, test); });
}

bool is_comparison(const DataFlow& flow, const Edge& edge) {
  return flow[edge.to].does(Action::compare) && is_integer_step(flow, edge) && edge.operand < 3;
}

Nodes common_to(const NodeSet& a, const NodeSet& b) {
  Nodes both = a.members();
  std::erase_if(both, [&](NodeId id) { return !b.contains(id); });
  return both;
}

}  // namespace

ElementUses::ElementUses(const DataFlow& flow)
    : flow_(flow), counters_(find_counters(flow)), positions_(find_positions(flow, counters_)) {}

// They start a counter that is both tested and in an address. A row number that is multiplied by a
// width may do so too, but is an index.
bool ElementUses::is_offsets(const Nodes& loads) const {
  const NodeSet unscaled = reach(flow_, loads, Direction::forward, [&](const Edge& edge) {
    const Node& to = flow_[edge.to];
    const bool multiplies = to.does(Action::multiply) || to.does(Action::multiply_add);
    const bool scales = multiplies && edge.operand < 3 && !integer_at(flow_, to, 2);
    return !scales && grows_with(flow_, edge);
  });
  const NodeSet counted = growing_with(flow_, common_to(unscaled, counters_));
  return any_use(flow_, counted, [&](const Edge& edge) { return is_comparison(flow_, edge); }) &&
         any_use(flow_, counted, [](const Edge& edge) { return edge.role == Edge::Role::address; });
}

// They are compared with a position, or are counted down.
bool ElementUses::is_lengths(const Nodes& loads) const {
  // An unrolled loop runs to the length rounded down.
  const NodeSet values = reach(flow_, loads, Direction::forward, [&](const Edge& edge) {
    const Node& to = flow_[edge.to];
    const u64 mask = to.does(Action::mask) ? integer_at(flow_, to, 2).value_or(0) : 0;
    return grows_with(flow_, edge) || to.does(Action::subtract) ||
           ((mask | 0x800000ff) & UINT32_MAX) == UINT32_MAX;
  });
  const NodeSet counted = growing_with(flow_, common_to(values, counters_));
  return any_use(flow_, values, [&](const Edge& edge) {
    if (!is_comparison(flow_, edge)) return false;
    const auto other = input_at(flow_[edge.to], 3 - edge.operand);
    return counted.contains(edge.from) ||
           (other && positions_.contains(*other) && !values.contains(*other));
  });
}

Elements ElementUses::classify(const Nodes& loads) const {
  if (is_offsets(loads)) return Elements::offsets;
  const NodeSet values = growing_with(flow_, loads);
  Elements elements = is_lengths(loads) ? Elements::lengths : Elements::data;
  for (const NodeId id : values.members())
    for (const Edge& edge : flow_[id].uses) {
      if (edge.role != Edge::Role::address) continue;
      const Node& access = flow_[edge.to];
      const bool is_global = access.space == Space::global || access.space == Space::generic;
      elements = std::max(elements, !is_global                   ? Elements::shared_index
                                    : access.kind == Kind::store ? Elements::scatter_index
                                                                 : Elements::gather_index);
    }
  return elements;
}

}  // namespace workbench::infer
