#include "driver/graph.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "driver/memory.hpp"
#include "driver/stream.hpp"

// The shape of graphs, and how they are instantiated, updated and launched.
namespace workbench::driver {
namespace {

struct Executable : Object {
  using Handle = CUgraphExec;
  std::unique_ptr<Graph> graph;
  u64 flags = 0;
};

struct Arc {
  Node *from, *to;
  CUgraphEdgeData data;
};

Executable& find_executable(CUgraphExec handle) {
  return find<Executable>(handle, CUDA_ERROR_INVALID_VALUE);
}

Node& find_in(const Graph& graph, CUgraphNode handle) {
  Node& node = find_node(handle);
  require(node.graph == &graph);
  return node;
}

void add_edge(Node& from, Node& to, const CUgraphEdgeData& data) {
  require(&from != &to);
  for (const Node::Edge& edge : to.dependencies) require(edge.from != &from);
  to.dependencies.push_back({&from, data});
}

size_t remove_edge(const Node& from, Node& to) {
  return std::erase_if(to.dependencies, [&](const Node::Edge& edge) { return edge.from == &from; });
}

std::vector<Arc> arcs_of(const Graph& graph) {
  std::vector<Arc> arcs;
  for (const auto& node : graph.nodes)
    for (const Node::Edge& edge : node->dependencies)
      arcs.push_back({edge.from, node.get(), edge.data});
  return arcs;
}

// A query gives the count if it has no array to fill. Else it fills that, with nulls at the end.
void give_arcs(const std::vector<Arc>& arcs, CUgraphNode* from, CUgraphNode* to,
               CUgraphEdgeData* edges, size_t* count) {
  const size_t room = from != nullptr || to != nullptr ? at(count) : 0;
  for (size_t i = 0; i < room; ++i) {
    const Arc arc = i < arcs.size() ? arcs[i] : Arc{};
    if (from != nullptr) from[i] = arc.from != nullptr ? handle_of(*arc.from) : nullptr;
    if (to != nullptr) to[i] = arc.to != nullptr ? handle_of(*arc.to) : nullptr;
    if (edges != nullptr) edges[i] = arc.data;
    require(edges != nullptr || (arc.data.type == 0 && arc.data.from_port == 0),
            CUDA_ERROR_LOSSY_QUERY);
  }
  at(count) = from != nullptr || to != nullptr ? std::min(room, arcs.size()) : arcs.size();
}

void give_nodes(CUgraph graph, bool only_roots, CUgraphNode* nodes, size_t* count) {
  std::vector<Arc> arcs;
  for (const auto& node : find_graph(graph).nodes)
    if (!only_roots || node->dependencies.empty()) arcs.push_back({.to = node.get()});
  give_arcs(arcs, nullptr, nodes, nullptr, count);
}

// Appends the enabled work in an order that keeps the dependencies, and else that of creation.
void schedule(const Graph& graph, std::vector<Work>& steps) {
  std::map<const Node*, size_t> index, waits;
  std::multimap<const Node*, const Node*> dependents;
  std::set<size_t> ready;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node* node = graph.nodes[i].get();
    index[node] = i;
    waits[node] = node->dependencies.size();
    for (const Node::Edge& edge : node->dependencies) dependents.emplace(edge.from, node);
    if (node->dependencies.empty()) ready.insert(i);
  }
  size_t done = 0;
  for (; !ready.empty(); ++done) {
    const Node& node = *graph.nodes[ready.extract(ready.begin()).value()];
    if (node.work.child)
      schedule(*node.work.child, steps);
    else if (node.is_enabled)
      steps.push_back(node.work);
    for (auto [next, end] = dependents.equal_range(&node); next != end; ++next)
      if (--waits[next->second] == 0) ready.insert(index[next->second]);
  }
  require(done == graph.nodes.size());  // else it has a cycle
}

std::vector<Work> schedule(const Graph& graph) {
  std::vector<Work> steps;
  schedule(graph, steps);
  return steps;
}

CUgraphExec instantiate(CUgraph graph, u64 flags) {
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) lack("launch from the device");
  schedule(find_graph(graph));
  auto& executable = *new Executable;
  executable.graph = clone(find_graph(graph));
  executable.flags = flags & ~u64{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
  return handle_of(executable);
}

// Nodes are paired in the order of their creation.
CUgraphExecUpdateResultInfo compare(const Graph& old, const Graph& next) {
  if (old.nodes.size() != next.nodes.size()) return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  std::map<const Node*, const Node*> twins;
  for (size_t i = 0; i < old.nodes.size(); ++i) twins[old.nodes[i].get()] = next.nodes[i].get();
  for (size_t i = 0; i < old.nodes.size(); ++i) {
    const Node& before = *old.nodes[i];
    Node& after = *next.nodes[i];
    const auto is_twin = [&](const Node::Edge& a, const Node::Edge& b) {
      return twins[a.from] == b.from;
    };
    if (!std::ranges::equal(before.dependencies, after.dependencies, is_twin))
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, handle_of(after)};
    if (before.work.params.type != after.work.params.type)
      return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, handle_of(after)};
    if (!before.work.child) continue;
    const CUgraphExecUpdateResultInfo inner = compare(*before.work.child, *after.work.child);
    if (inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
  }
  return {CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

void update(Graph& graph, const Graph& next) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Work& work = graph.nodes[i]->work;
    if (work.child)
      update(*work.child, *next.nodes[i]->work.child);
    else
      work = next.nodes[i]->work;
  }
}

// What a graph allocates must be freed before it is launched again.
void check_memory_is_free(const std::vector<Work>& steps) {
  for (const Work& work : steps)
    if (work.params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
      require(!at(block_at(work.params.alloc.dptr)).is_live);
}

}  // namespace

Node& add_node(Graph& graph, std::span<const CUgraphNode> dependencies,
               const CUgraphEdgeData* edges, const Work& work) {
  auto node = std::make_unique<Node>();
  node->graph = &graph;
  node->work = work;
  for (size_t i = 0; i < dependencies.size(); ++i)
    add_edge(find_in(graph, dependencies[i]), *node,
             edges != nullptr ? edges[i] : CUgraphEdgeData{});
  return *graph.nodes.emplace_back(std::move(node));
}

std::unique_ptr<Graph> clone(const Graph& graph) {
  auto copy = std::make_unique<Graph>();
  std::map<const Node*, Node*> twins;
  for (const auto& node : graph.nodes) {
    Node& twin = add_node(*copy, {}, nullptr, node->work);
    twin.original_id = node->id;
    if (node->work.child) {
      twin.work.child = clone(*node->work.child);
      twin.work.child->is_child = true;
    }
    twins[node.get()] = &twin;
  }
  for (const Arc& arc : arcs_of(graph))
    twins[arc.to]->dependencies.push_back({twins[arc.from], arc.data});
  return copy;
}

Node* find_clone(const Graph& graph, const Node& original) {
  for (const auto& node : graph.nodes) {
    if (node->original_id == original.id) return node.get();
    if (!node->work.child) continue;
    if (Node* inner = find_clone(*node->work.child, original)) return inner;
  }
  return nullptr;
}

Node& find_instance(CUgraphExec executable, CUgraphNode original) {
  return at(find_clone(*find_executable(executable).graph, find_node(original)));
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return with_device([&] {
    require(graph != nullptr && flags == 0);
    *graph = handle_of(*new Graph);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return with_device([&] {
    require(!find_graph(graph).is_child);
    delete &find_graph(graph);
    release_unused_graph_memory();
  });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph graph) {
  return with_device([&] { at(copy) = handle_of(*clone(find_graph(graph)).release()); });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* node, CUgraphNode original, CUgraph copy) {
  return with_device(
      [&] { at(node) = handle_of(at(find_clone(find_graph(copy), find_node(original)))); });
}

CUresult cuGraphDestroyNode(CUgraphNode handle) {
  return with_device([&] {
    const Node* node = &find_node(handle);
    require(!node->work.graph_token);
    auto& nodes = node->graph->nodes;
    for (const auto& other : nodes) remove_edge(*node, *other);
    std::erase_if(nodes, [&](const auto& other) { return other.get() == node; });
  });
}

CUresult cuGraphAddDependencies(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* edges, size_t count) {
  return with_device([&] {
    const Graph& graph = find_graph(handle);
    for (size_t i = 0; i < count; ++i)
      add_edge(find_in(graph, array_at(from, count)[i]), find_in(graph, array_at(to, count)[i]),
               edges != nullptr ? edges[i] : CUgraphEdgeData{});
  });
}

CUresult cuGraphRemoveDependencies(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData*, size_t count) {
  return with_device([&] {
    const Graph& graph = find_graph(handle);
    for (size_t i = 0; i < count; ++i)
      require(remove_edge(find_in(graph, array_at(from, count)[i]),
                          find_in(graph, array_at(to, count)[i])) > 0);
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return with_device([&] { give_nodes(graph, false, nodes, count); });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return with_device([&] { give_nodes(graph, true, nodes, count); });
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
                         size_t* count) {
  return with_device([&] { give_arcs(arcs_of(find_graph(graph)), from, to, edges, count); });
}

CUresult cuGraphNodeGetDependencies(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                    size_t* count) {
  return with_device([&] {
    std::vector<Arc> arcs;
    for (const Node::Edge& edge : find_node(handle).dependencies)
      arcs.push_back({.from = edge.from, .data = edge.data});
    give_arcs(arcs, nodes, nullptr, edges, count);
  });
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode handle, CUgraphNode* nodes,
                                      CUgraphEdgeData* edges, size_t* count) {
  return with_device([&] {
    const Node& node = find_node(handle);
    std::vector<Arc> arcs = arcs_of(*node.graph);
    std::erase_if(arcs, [&](const Arc& arc) { return arc.from != &node; });
    give_arcs(arcs, nullptr, nodes, edges, count);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  return with_context([&] { at(executable) = instantiate(graph, flags); });
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* params) {
  return with_context([&] {
    at(params).hErrNode_out = nullptr;
    params->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    at(executable) = instantiate(graph, params->flags);
    params->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return with_device([&] {
    delete &find_executable(executable);
    release_unused_graph_memory();
  });
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  return with_device([&] { at(flags) = find_executable(executable).flags; });
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo* outcome) {
  return with_context([&] {
    Graph& old = *find_executable(executable).graph;
    at(outcome) = compare(old, find_graph(graph));
    require(outcome->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    update(old, find_graph(graph));
  });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return with_context([&] {
    find_executable(executable);
    find_stream(stream);
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
  return with_context([&] {
    const Executable& executable = find_executable(handle);
    forbid_capture_of(find_stream(stream));
    // These are copies, because another thread may change the graph while a host node runs.
    const std::vector<Work> steps = schedule(*executable.graph);
    if ((executable.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) == 0)
      check_memory_is_free(steps);
    note_overlap();
    for (const Work& work : steps)
      if (runtime::sticky_error() == CUDA_SUCCESS) run_work(work);
  });
}

}  // extern "C"
