#pragma once

#include <span>
#include <vector>

#include "ptx/module.hpp"

// Where each value in a kernel comes from and where it goes, as a graph. Each call has a copy of
// its own of the function. Registers are followed exactly, along the control flow. Memory that is
// the thread's or the block's own is followed too, without regard to order: a load may see any
// store to the same place.
namespace workbench::ptx {

using NodeId = u32;

struct Edge {
  enum class Role : u8 {
    value,    // computed with, or stored
    address,  // of a load, a store or an atomic
    guard,
    memory,  // from a store, or a merge of stores, to a load that may see it
  };

  NodeId from = 0, to = 0;
  Role role = Role::value;
  u8 operand = 0;  // of the instruction at `to`
};

struct Node {
  enum class Kind : u8 {
    constant,  // `operand`
    special,   // `operand`, such as %tid; `offset` is its axis
    variable,  // the address of `variable`
    merge,     // any one of its inputs
    compute,   // the results of a pure instruction
    part,      // `size` bytes at `offset` in its input, as by `mov.b64 {low, high}, x`
    // Each element of a vector has a node of its own, and a copy has a load and a store.
    load,
    store,
    atomic,
    effect,   // a branch, a barrier and the like
    unknown,  // a verbatim statement, or a call that is not followed
  };
  static constexpr u32 no_variable = UINT32_MAX;

  Kind kind = Kind::merge;
  // Of an access, or a merge of stores. It is generic only where the address could not be traced.
  Space space = Space::generic;
  bool is_indexed = false;  // the access is at a variable distance from `offset`
  u32 size = 0;
  u32 variable = no_variable;  // in DataFlow::variables: the one that is accessed
  s64 offset = 0;              // in that
  const Instruction* instruction = nullptr;
  const Operand* operand = nullptr;
  std::vector<Edge> inputs, uses;

  bool is_access() const { return kind >= Kind::load && kind <= Kind::atomic; }
  bool does(Action action) const {
    return kind == Kind::compute && instruction->action() == action;
  }
};

// Views the module.
struct DataFlow {
  std::vector<Node> nodes;
  std::vector<const Variable*> variables;  // the kernel's parameters come first
  // Set by a call through a pointer, by recursion, and by a call past the limits below.
  bool has_hidden_code = false;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId add(Node node);
  void connect(Edge edge);
};

inline constexpr std::size_t max_call_depth = 64;
// Past this, calls are not followed, and a register may hold anything that is ever put in it.
inline constexpr std::size_t max_nodes = 1 << 20;

DataFlow find_data_flow(const Module& module, const Function& kernel);

// Nodes, in the order in which they were added.
class NodeSet {
 public:
  explicit NodeSet(const DataFlow& flow) : is_member_(flow.nodes.size()) {}

  bool contains(NodeId id) const { return is_member_[id]; }
  void insert(NodeId id) {
    if (!contains(id)) members_.push_back(id);
    is_member_[id] = true;
  }
  const std::vector<NodeId>& members() const { return members_; }

 private:
  std::vector<bool> is_member_;
  std::vector<NodeId> members_;
};

enum class Direction { forward, backward };

// The starts, and all that they lead to along the edges that `passes(edge)` accepts.
template <typename Passes>
NodeSet reach(const DataFlow& flow, std::span<const NodeId> starts, Direction direction,
              Passes passes) {
  const bool is_forward = direction == Direction::forward;
  NodeSet reached(flow);
  for (const NodeId start : starts) reached.insert(start);
  for (std::size_t done = 0; done < reached.members().size(); ++done) {
    const Node& node = flow[reached.members()[done]];
    for (const Edge& edge : is_forward ? node.uses : node.inputs)
      if (passes(edge)) reached.insert(is_forward ? edge.to : edge.from);
  }
  return reached;
}

// Whether the value arrives as it left: by a move, a merge, an argument or a slot on the stack.
bool is_copy(const DataFlow& flow, const Edge& edge);

// Whether an address that takes this edge still points into the same object.
bool keeps_address(const DataFlow& flow, const Edge& edge);

// The node that made a value, before any copies that could have brought no other.
const Node& origin_of(const DataFlow& flow, NodeId id);

// The node in an operand of another, if there is just one.
std::optional<NodeId> input_at(const Node& node, unsigned operand);

// The same, where that is an integer constant.
std::optional<u64> integer_at(const DataFlow& flow, const Node& node, unsigned operand);

}  // namespace workbench::ptx
