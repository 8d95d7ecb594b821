#include "capture/graphs.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "capture/allocations.hpp"
#include "capture/launches.hpp"

namespace workbench::tracer {
namespace {

struct Node {
  CUgraphNode handle;
  CUgraphNodeType type;
};

struct Graph {
  CUgraph copy = nullptr;
  std::vector<Node> nodes;  // that do work, in an order in which they can run
  std::string obstacle;
};

using Graphs = std::map<CUgraphExec, Graph>;

void add_nodes(CUgraph source, Graph& graph) {
  std::size_t count = 0, edges = 0;
  check(cuGraphGetNodes(source, nullptr, &count));
  check(cuGraphGetEdges(source, nullptr, nullptr, nullptr, &edges));
  std::vector<CUgraphNode> nodes(count), from(edges), to(edges), ready;
  std::vector<CUgraphEdgeData> kinds(edges);
  if (count > 0) check(cuGraphGetNodes(source, nodes.data(), &count));
  if (edges > 0) check(cuGraphGetEdges(source, from.data(), to.data(), kinds.data(), &edges));
  std::multimap<CUgraphNode, CUgraphNode> followers;
  std::map<CUgraphNode, std::size_t> awaited;
  for (std::size_t i = 0; i < edges; ++i) {
    followers.emplace(from[i], to[i]);
    ++awaited[to[i]];
  }
  std::ranges::copy_if(nodes, std::back_inserter(ready),
                       [&](CUgraphNode node) { return awaited[node] == 0; });
  for (std::size_t i = 0; i < ready.size(); ++i) {
    for (auto [next, end] = followers.equal_range(ready[i]); next != end; ++next)
      if (--awaited[next->second] == 0) ready.push_back(next->second);
    CUgraphNodeType type{};
    CUgraph child = nullptr;
    check(cuGraphNodeGetType(ready[i], &type));
    switch (type) {
      case CU_GRAPH_NODE_TYPE_KERNEL:
      case CU_GRAPH_NODE_TYPE_MEMCPY:
      case CU_GRAPH_NODE_TYPE_MEMSET: graph.nodes.push_back({ready[i], type}); break;
      case CU_GRAPH_NODE_TYPE_GRAPH:
        check(cuGraphChildGraphNodeGetGraph(ready[i], &child));
        add_nodes(child, graph);
        break;
      case CU_GRAPH_NODE_TYPE_EMPTY:
      case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      case CU_GRAPH_NODE_TYPE_EVENT_RECORD: break;
      default: graph.obstacle = "their graph has host nodes, or others that must not run twice";
    }
  }
}

Call call_of(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS p = {};
  check(cuGraphKernelNodeGetParams(node, &p));
  Call call{p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern),
            {p.gridDimX, p.gridDimY, p.gridDimZ},
            {p.blockDimX, p.blockDimY, p.blockDimZ},
            p.sharedMemBytes,
            p.kernelParams,
            p.extra};
  for (const auto id : {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION})
    if (CUlaunchAttributeValue value = {};
        cuGraphKernelNodeGetAttribute(node, id, &value) == CUDA_SUCCESS)
      call.take_attribute(id, value);
  return call;
}

CUresult launch(const Call& call) {
  std::vector<CUlaunchAttribute> attributes;
  if (call.is_cooperative)
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}});
  if (const auto& shape = call.cluster)
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                          .value = {.clusterDim = {(*shape)[0], (*shape)[1], (*shape)[2]}}});
  const CUlaunchConfig config{call.grid[0],      call.grid[1],
                              call.grid[2],      call.block[0],
                              call.block[1],     call.block[2],
                              call.shared_bytes, nullptr,
                              attributes.data(), static_cast<u32>(attributes.size())};
  return cuLaunchKernelEx(&config, call.function, call.arguments,
                          call.arguments != nullptr ? nullptr : call.extra);
}

// All the device's memory as it was, which it has again at the end of the scope.
class Backup {
 public:
  explicit Backup(const Graph& graph) {
    wait_for_other_threads();
    if (!are_allocations_private())
      throw Obstacle{
          "they are in a graph, and the program has managed memory, another process's, or another "
          "GPU's"};
    std::vector<Range> ranges = live_allocations(Residence::device);
    std::set<CUmodule> modules;
    for (const Node& node : graph.nodes) {
      if (node.type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
      const Call call = call_of(node.handle);
      const Kernel kernel = identify(call.function);
      refuse_host_memory(parameters_of(call, kernel));
      if (modules.insert(kernel.module).second) add_variables(kernel, ranges);
    }
    u64 total = 0;
    for (const Range& range : ranges) total += range.size;
    if (total > static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 4)
      throw Obstacle{
          "a graph takes a copy of all the GPU's memory in use, which is more than a quarter of "
          "the host's"};
    for (const auto& [address, size] : ranges) {
      Bytes& bytes = saved_[address] = Bytes(size);
      check(cuMemcpy(reinterpret_cast<CUdeviceptr>(bytes.data()), address, size));
      refuse_host_memory(bytes);
    }
  }
  Backup(const Backup&) = delete;
  Backup& operator=(const Backup&) = delete;

  ~Backup() {
    cuCtxSynchronize();
    for (const auto& [address, bytes] : saved_)
      cuMemcpy(address, reinterpret_cast<CUdeviceptr>(bytes.data()), bytes.size());
    cuCtxSynchronize();
  }

  bool holds(u64 address) const {
    const auto next = saved_.upper_bound(address);
    return next != saved_.begin() &&
           address - std::prev(next)->first < std::prev(next)->second.size();
  }

 private:
  static void wait_for_other_threads() {
    constexpr int most_waits = 10'000, wait_us = 1000;
    for (int waits = 0; changes_under_way > 0; usleep(wait_us))
      if (++waits > most_waits)
        throw Obstacle{"another thread kept the GPU busy beside their graph"};
    check(cuCtxSynchronize());
  }

  static void refuse_host_memory(const Bytes& bytes) {
    const std::vector<Range> host = live_allocations(Residence::host);
    if (host.empty()) return;
    const u64 lowest = host[0].address, span = host.back().address + host.back().size - lowest;
    for (u64 at = 0, word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
      std::memcpy(&word, &bytes[at], sizeof word);
      if (word - lowest < span && residence_of(word) == Residence::host)
        throw Obstacle{"a kernel of their graph may use the host's memory"};
    }
  }

  static void add_variables(const Kernel& kernel, std::vector<Range>& ranges) {
    for (const std::string& name : kernel.known.variables) {
      CUdeviceptr address = 0;
      std::size_t size = 0;
      if (cuModuleGetGlobal(&address, &size, kernel.module, name.c_str()) == CUDA_SUCCESS &&
          size > 0)
        ranges.push_back({address, size});
    }
  }

  std::map<u64, Bytes> saved_;
};

// What goes to the host is left to the real launch, since other threads may use that memory.
void run(const Node& node, const Backup& backup) {
  if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) return check(launch(call_of(node.handle)));
  if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    CUDA_MEMCPY3D copy = {};
    check(cuGraphMemcpyNodeGetParams(node.handle, &copy));
    if (copy.dstMemoryType != CU_MEMORYTYPE_HOST && backup.holds(copy.dstDevice))
      check(cuMemcpy3D(&copy));
    return;
  }
  CUDA_MEMSET_NODE_PARAMS p = {};
  check(cuGraphMemsetNodeGetParams(node.handle, &p));
  for (std::size_t row = 0; backup.holds(p.dst) && row < p.height; ++row) {
    const CUdeviceptr start = p.dst + row * p.pitch;
    check(p.elementSize == 1   ? cuMemsetD8(start, p.value, p.width)
          : p.elementSize == 2 ? cuMemsetD16(start, p.value, p.width)
                               : cuMemsetD32(start, p.value, p.width));
  }
}

}  // namespace

void note_graph(CUgraphExec executable, CUgraph source) {
  forget_graph(executable);
  Graph& graph = lasting<Graphs>()[executable];
  try {
    check(cuGraphClone(&graph.copy, source));
    add_nodes(graph.copy, graph);
  } catch (const Obstacle&) {
    graph.nodes.clear();
    graph.obstacle = "their graph cannot be copied, as with allocations or conditions in it";
  }
}

void note_kernel_change(CUgraphExec executable, CUgraphNode node,
                        const CUDA_KERNEL_NODE_PARAMS* change) {
  CUgraphNode own = nullptr;
  if (cuGraphNodeFindInClone(&own, node, lasting<Graphs>()[executable].copy) != CUDA_SUCCESS ||
      cuGraphKernelNodeSetParams(own, change) != CUDA_SUCCESS)
    note_unknown_change(executable);
}

void note_unknown_change(CUgraphExec executable) {
  lasting<Graphs>()[executable].obstacle = "their graph was changed after it was instantiated";
}

void forget_graph(CUgraphExec executable) {
  const auto old = lasting<Graphs>().extract(executable);
  if (old && old.mapped().copy != nullptr) cuGraphDestroy(old.mapped().copy);
}

void offer_graph(CUgraphExec executable, bool can_wait) {
  const Graph& graph = lasting<Graphs>()[executable];
  std::string obstacle = can_wait ? graph.obstacle : "they ran while a stream was being captured";
  if (graph.nodes.empty() && !obstacle.empty()) tell(pack(Event::left_out, obstacle));
  // Workbench is told of each module now, as it cannot be while it waits for an answer.
  const auto is_wanted_kernel = [](const Node& node) {
    return node.type == CU_GRAPH_NODE_TYPE_KERNEL && is_wanted(call_of(node.handle).function);
  };
  try {
    if (obstacle.empty() && std::ranges::any_of(graph.nodes, is_wanted_kernel))
      for (const Node& node : graph.nodes)
        if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) identify(call_of(node.handle).function);
  } catch (const Obstacle& caught) {
    obstacle = caught.reason;
  }

  std::optional<Backup> backup;
  std::size_t done = 0;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (graph.nodes[i].type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    const Call call = call_of(graph.nodes[i].handle);
    const auto catch_up = [&] {
      if (!backup) backup.emplace(graph);
      while (done < i) run(graph.nodes[done++], *backup);
      check(cuCtxSynchronize());
    };
    if (!obstacle.empty()) {
      leave_out(call.function, obstacle);
    } else if (offer_launch(call, catch_up)) {
      ++done;
      finish_launch(launch(call));
    }
  }
}

}  // namespace workbench::tracer
