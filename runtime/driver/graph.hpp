#pragma once

#include <memory>

#include "driver/connection.hpp"
#include "general.hpp"

// What a stream runs at once and a graph keeps for later.
namespace workbench::driver {

struct Graph;

using Attributes = std::vector<CUlaunchAttribute>;

// Zeros for one that is not set.
CUlaunchAttributeValue get_attribute(const Attributes& attributes, CUlaunchAttributeID id);
void set_attribute(Attributes& attributes, CUlaunchAttributeID id,
                   const CUlaunchAttributeValue& value);
Attributes attributes_of(const CUlaunchConfig& config);
std::optional<exec::Shape> cluster_of(const Attributes& attributes);

// The parameters of a node, with a copy of what they point to.
struct Work {
  CUgraphNodeParams params;
  Bytes arguments;        // of a kernel
  Attributes attributes;  // of a kernel
  std::shared_ptr<Graph> child;
  std::shared_ptr<int> graph_token;  // keeps the memory that the node allocates or frees
};

// Checks the parameters.
Work make_work(const CUgraphNodeParams& params);
void run_work(const Work& work);
Bytes pack_arguments(const CUDA_KERNEL_NODE_PARAMS_v3& kernel);
void run_kernel(const Work& work);
// From now on a GPU might run some of the program's work side by side.
void note_overlap();

struct Node : Object {
  using Handle = CUgraphNode;

  struct Edge {
    Node* from;
    CUgraphEdgeData data;  // lets a node start early, which none does here
  };

  Graph* graph = nullptr;
  Work work;
  std::vector<Edge> dependencies;
  u64 original_id = 0;  // of the node that this is a clone of
  bool is_enabled = true;
  std::vector<void*> argument_pointers;  // as last given to the program
};

struct Graph : Object {
  using Handle = CUgraph;
  std::vector<std::unique_ptr<Node>> nodes;
  bool is_child = false;
};

inline Graph& find_graph(CUgraph graph) { return find<Graph>(graph, CUDA_ERROR_INVALID_VALUE); }
inline Node& find_node(CUgraphNode node) { return find<Node>(node, CUDA_ERROR_INVALID_VALUE); }

template <typename T>
std::span<const T> array_at(const T* items, size_t count) {
  require(items != nullptr || count == 0);
  return {items, count};
}

Node& add_node(Graph& graph, std::span<const CUgraphNode> dependencies,
               const CUgraphEdgeData* edges, const Work& work);
std::unique_ptr<Graph> clone(const Graph& graph);
// It looks in child graphs too.
Node* find_clone(const Graph& graph, const Node& original);
// An executable graph's copy of a node.
Node& find_instance(CUgraphExec executable, CUgraphNode original);

}  // namespace workbench::driver
