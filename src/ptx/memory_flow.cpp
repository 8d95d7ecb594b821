#include "ptx/memory_flow.hpp"

#include <deque>
#include <map>
#include <tuple>

namespace workbench::ptx {
namespace {

using Kind = Node::Kind;
using Role = Edge::Role;

// Where a value points. A value's place changes at most twice: to a known one, and to an indexed.
struct Place {
  u32 variable = Node::no_variable;
  u32 offset = 0;  // it wraps
  bool is_indexed = false;
  // Unoptimised code keeps all its locals in one variable, and reaches a scalar straight from its
  // start. Only the addresses that it computes can be those of an array.
  bool is_computed = false;
};

class MemoryFlow {
 public:
  explicit MemoryFlow(DataFlow& flow) : flow_(flow), places_(flow.nodes.size()) {}

  void connect() {
    const auto count = static_cast<NodeId>(flow_.nodes.size());
    for (NodeId id = 0; id < count; ++id)
      if (const Node& node = flow_[id]; node.kind == Kind::variable)
        arrive(id, {node.variable, static_cast<u32>(node.offset)});
    while (!changed_.empty()) {
      const NodeId id = changed_.front();
      changed_.pop_front();
      // By index, as following an edge can add nodes and edges.
      for (std::size_t done = 0; done < flow_[id].uses.size();) follow(flow_[id].uses[done++]);
    }
    for (NodeId id = 0; id < count; ++id)
      if (flow_[id].is_access() && flow_[id].space == Space::shared) connect_shared(id);
    // wgmma finds its operands through descriptors, which could point anywhere in shared memory.
    for (NodeId id = 0; id < count; ++id)
      if (flow_[id].does(Action::matrix) && flow_[id].instruction->has(".mma_async"))
        for (const auto& [key, pool] : pools_)
          if (flow_[pool].space == Space::shared) flow_.connect({pool, id, Role::value, 2});
  }

 private:
  enum class Pool { shared, indexed_stores, computed_stores };
  using Slots = std::multimap<std::pair<u32, s64>, NodeId>;  // by variable and offset

  void arrive(NodeId id, Place place) {
    Place& known = places_[id];
    if (known.variable == Node::no_variable)
      known = place;
    else if (!known.is_indexed && known.variable == place.variable &&
             (place.is_indexed || place.offset != known.offset))
      known.is_indexed = known.is_computed = true;
    else
      return;
    changed_.push_back(id);
  }

  void follow(Edge edge) {
    Place place = places_[edge.from];
    if (place.variable == Node::no_variable) return;
    const Node& to = flow_[edge.to];
    if (edge.role == Role::address) return locate(edge.to, place);
    // Shared addresses are cut to 32 bits.
    const bool is_same = to.does(Action::convert) && edge.role == Role::value;
    if (!is_same && !keeps_address(flow_, edge)) return;
    if (!is_same && !is_copy(flow_, edge) && !to.does(Action::convert_address) &&
        !to.does(Action::select)) {
      // clang writes `or` for an addition that cannot carry.
      const bool adds = to.does(Action::add) || to.instruction->opcode->name == "or";
      const auto step = adds ? integer_at(flow_, to, 3 - edge.operand) : std::nullopt;
      place.offset += static_cast<u32>(step.value_or(0));
      place.is_indexed |= !step;
      place.is_computed = true;
    }
    arrive(edge.to, place);
  }

  void locate(NodeId id, const Place& place) {
    Node& access = flow_.nodes[id];
    const Space space = flow_.variables[place.variable]->space;
    if (access.space != Space::generic && access.space != space) return;
    const bool is_new = access.variable == Node::no_variable;
    if (!is_new && (access.is_indexed || !place.is_indexed)) return;
    if (is_new) access.offset = static_cast<s32>(static_cast<u32>(access.offset) + place.offset);
    access.space = space;
    access.variable = place.variable;
    access.is_indexed = place.is_indexed;
    if (space != Space::local && space != Space::param) return;

    const bool is_store = access.kind == Kind::store;
    if (!place.is_indexed) connect_slot(id, is_store);
    if (!place.is_computed) return;
    if (is_store || place.is_indexed) connect_pool(id, Pool::computed_stores);
    if (!is_store || place.is_indexed) connect_pool(id, Pool::indexed_stores);
  }

  void link(NodeId from, NodeId to) {
    const Edge edge{from, to, Role::memory};
    flow_.connect(edge);
    follow(edge);
  }

  void connect_slot(NodeId id, bool is_store) {
    constexpr s64 widest = 16;
    const u32 variable = flow_[id].variable;
    const s64 offset = flow_[id].offset, end = offset + flow_[id].size;
    (is_store ? stores_ : loads_).insert({{variable, offset}, id});
    const Slots& others = is_store ? loads_ : stores_;
    const auto last = others.lower_bound({variable, end});
    for (auto it = others.lower_bound({variable, offset - widest}); it != last; ++it)
      if (const NodeId other = it->second; flow_[other].offset + flow_[other].size > offset)
        is_store ? link(id, other) : link(other, id);
  }

  void connect_pool(NodeId id, Pool kind) {
    const Space space = flow_[id].space;
    const u32 size = kind == Pool::shared ? 0 : flow_[id].size;
    const u32 variable = flow_[id].variable;
    const auto [it, is_new] = pools_.try_emplace({kind, variable, size});
    if (is_new) {
      it->second = flow_.add({.space = space, .is_indexed = true});
      places_.emplace_back();
    }
    if (flow_[id].kind != Kind::load) link(id, it->second);
    if (flow_[id].kind != Kind::store) link(it->second, id);
  }

  void connect_shared(NodeId id) {
    Node& access = flow_.nodes[id];
    // Every extern array starts at the same byte.
    if (access.variable != Node::no_variable && flow_.variables[access.variable]->is_extern)
      access.variable = Node::no_variable;
    connect_pool(id, Pool::shared);
  }

  DataFlow& flow_;
  std::vector<Place> places_;  // by node
  std::deque<NodeId> changed_;
  Slots stores_, loads_;
  std::map<std::tuple<Pool, u32, u32>, NodeId> pools_;  // by variable and size
};

}  // namespace

void connect_memory(DataFlow& flow) { MemoryFlow(flow).connect(); }

}  // namespace workbench::ptx
