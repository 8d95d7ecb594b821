#include "driver/memory.hpp"
#include "driver/module.hpp"
#include "driver/stream.hpp"

// Each type of work, and the calls that put it in a node or read it back.
namespace workbench::driver {
namespace {

constexpr CUgraphNodeType record_node = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                          wait_node = CU_GRAPH_NODE_TYPE_WAIT_EVENT;

CUgraphNodeParams params_of(const CUDA_KERNEL_NODE_PARAMS* given) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_KERNEL);
  static_assert(sizeof params.kernel == sizeof *given);
  std::memcpy(&params.kernel, &at(given), sizeof *given);
  return params;
}

CUgraphNodeParams params_of(const CUDA_MEMCPY3D* copy) { return node_params(at(copy)); }

CUgraphNodeParams params_of(const CUDA_MEMSET_NODE_PARAMS* given) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEMSET);
  std::memcpy(&params.memset, &at(given), sizeof *given);
  return params;
}

CUgraphNodeParams params_of(const CUDA_HOST_NODE_PARAMS* given) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_HOST);
  params.host = {at(given).fn, given->userData};
  return params;
}

CUgraphNodeParams params_of(CUgraph child) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_GRAPH);
  params.graph.graph = child;
  return params;
}

const Work& add(CUgraphNode* handle, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                const CUgraphNodeParams& params, const CUgraphEdgeData* edges = nullptr) {
  require(handle != nullptr);
  Node& node = add_node(find_graph(graph), array_at(dependencies, count), edges, make_work(params));
  *handle = handle_of(node);
  return node.work;
}

void set(Node& node, const CUgraphNodeParams& params) {
  require(node.work.params.type == params.type && !node.work.graph_token);
  Work work = make_work(params);
  work.attributes = node.work.attributes;
  node.work = work;
}

Work& work_of(CUgraphNode handle, CUgraphNodeType type) {
  Work& work = find_node(handle).work;
  require(work.params.type == type);
  return work;
}

Attributes& kernel_attributes(CUgraphNode node) {
  return work_of(node, CU_GRAPH_NODE_TYPE_KERNEL).attributes;
}

// The general form of each struct begins with the fields of the older one.
template <typename T, typename General>
void give(T* target, const General& params) {
  static_assert(sizeof(T) <= sizeof(General));
  std::memcpy(&at(target), &params, sizeof(T));
}

bool& enabled_flag(CUgraphExec executable, CUgraphNode original) {
  Node& node = find_instance(executable, original);
  require(node.work.params.type <= CU_GRAPH_NODE_TYPE_MEMSET);
  return node.is_enabled;
}

}  // namespace

Work make_work(const CUgraphNodeParams& params) {
  Work work = {params};
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      CUDA_KERNEL_NODE_PARAMS_v3& kernel = work.params.kernel;
      kernel.func = handle_of(
          find_kernel(kernel.func != nullptr ? static_cast<void*>(kernel.func) : kernel.kern));
      work.arguments = pack_arguments(kernel);
      kernel.kernelParams = kernel.extra = nullptr;
      break;
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: check_copy(params.memcpy.copyParams); break;
    case CU_GRAPH_NODE_TYPE_MEMSET: check_fill(params.memset); break;
    case CU_GRAPH_NODE_TYPE_HOST: require(params.host.fn != nullptr); break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
      if (params.graph.ownership != CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) lack("a moved graph");
      work.child = clone(find_graph(params.graph.graph));
      work.child->is_child = true;
      break;
    case CU_GRAPH_NODE_TYPE_EMPTY: break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: find<Event>(params.eventWait.event); break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: find<Event>(params.eventRecord.event); break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      const Block& block = allocate_for_graph(params.alloc.poolProps, params.alloc.bytesize);
      work.graph_token = block.graph_token;
      work.params.alloc.dptr = block.allocation.address;
      work.params.alloc.accessDescs = nullptr;
      work.params.alloc.accessDescCount = 0;
      break;
    }
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      work.graph_token = at(block_at(params.free.dptr)).graph_token;
      require(work.graph_token != nullptr);
      break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: lack("a conditional node");
    default: lack("a node for semaphores or batched memory operations");
  }
  return work;
}

void run_work(const Work& work) {
  const CUgraphNodeParams& params = work.params;
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return run_kernel(work);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return run_copy(params.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: return run_fill(params.memset);
    case CU_GRAPH_NODE_TYPE_HOST: return call_unlocked(params.host.fn, params.host.userData);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      if (auto* event = try_find<Event>(params.eventRecord.event)) stamp(*event);
      return;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: at(block_at(params.alloc.dptr)).is_live = true; return;
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return release(MemoryKind::device, params.free.dptr);
    default: return;  // there is nothing to wait for
  }
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                        const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* params) {
  return with_context([&] {
    const Work& work = add(node, graph, dependencies, count, at(params), edges);
    if (params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) params->alloc.dptr = work.params.alloc.dptr;
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* params) {
  return with_context([&] { set(find_node(node), at(params)); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  CUgraphNodeParams* params) {
  return with_context([&] { set(find_instance(executable, node), at(params)); });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return with_device([&] { at(type) = find_node(node).work.params.type; });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  return with_device([&] { enabled_flag(executable, node) = is_enabled != 0; });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) {
  return with_device([&] { at(is_enabled) = enabled_flag(executable, node) ? 1 : 0; });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* params) {
  return with_context([&] { add(node, graph, dependencies, count, params_of(params)); });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* params) {
  return with_context([&] { set(find_node(node), params_of(params)); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* params) {
  return with_context([&] { set(find_instance(executable, node), params_of(params)); });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
  return with_context([&] {
    Work& work = work_of(node, CU_GRAPH_NODE_TYPE_KERNEL);
    std::vector<void*>& pointers = find_node(node).argument_pointers;
    pointers.clear();
    for (const exec::Parameter& parameter : load_kernel(work.params.kernel.func).parameters)
      pointers.push_back(work.arguments.data() + parameter.offset);
    give(params, work.params.kernel);
    params->kernelParams = pointers.data();
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  return with_device([&] { at(value) = get_attribute(kernel_attributes(node), id); });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return with_device([&] { set_attribute(kernel_attributes(node), id, at(value)); });
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode target, CUgraphNode source) {
  return with_device([&] { kernel_attributes(target) = kernel_attributes(source); });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_MEMCPY3D* params, CUcontext) {
  return with_context([&] { add(node, graph, dependencies, count, params_of(params)); });
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* params) {
  return with_context([&] { set(find_node(node), params_of(params)); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D* params, CUcontext) {
  return with_context([&] { set(find_instance(executable, node), params_of(params)); });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* params) {
  return with_device(
      [&] { at(params) = work_of(node, CU_GRAPH_NODE_TYPE_MEMCPY).params.memcpy.copyParams; });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* params, CUcontext) {
  return with_context([&] { add(node, graph, dependencies, count, params_of(params)); });
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* params) {
  return with_context([&] { set(find_node(node), params_of(params)); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* params, CUcontext) {
  return with_context([&] { set(find_instance(executable, node), params_of(params)); });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* params) {
  return with_device([&] { give(params, work_of(node, CU_GRAPH_NODE_TYPE_MEMSET).params.memset); });
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                            size_t count, const CUDA_HOST_NODE_PARAMS* params) {
  return with_context([&] { add(node, graph, dependencies, count, params_of(params)); });
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* params) {
  return with_context([&] { set(find_node(node), params_of(params)); });
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* params) {
  return with_context([&] { set(find_instance(executable, node), params_of(params)); });
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* params) {
  return with_device([&] { give(params, work_of(node, CU_GRAPH_NODE_TYPE_HOST).params.host); });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                  size_t count, CUgraph child) {
  return with_context([&] { add(node, graph, dependencies, count, params_of(child)); });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            CUgraph child) {
  return with_context([&] { set(find_instance(executable, node), params_of(child)); });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return with_device(
      [&] { at(child) = handle_of(*work_of(node, CU_GRAPH_NODE_TYPE_GRAPH).child); });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                             size_t count) {
  return with_context(
      [&] { add(node, graph, dependencies, count, node_params(CU_GRAPH_NODE_TYPE_EMPTY)); });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph,
                                   const CUgraphNode* dependencies, size_t count, CUevent event) {
  return with_context(
      [&] { add(node, graph, dependencies, count, node_params(record_node, event)); });
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return with_context([&] { set(find_node(node), node_params(record_node, event)); });
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node,
                                            CUevent event) {
  return with_context(
      [&] { set(find_instance(executable, node), node_params(record_node, event)); });
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return with_device([&] { at(event) = work_of(node, record_node).params.eventRecord.event; });
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                 size_t count, CUevent event) {
  return with_context(
      [&] { add(node, graph, dependencies, count, node_params(wait_node, event)); });
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return with_context([&] { set(find_node(node), node_params(wait_node, event)); });
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return with_context([&] { set(find_instance(executable, node), node_params(wait_node, event)); });
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return with_device([&] { at(event) = work_of(node, wait_node).params.eventWait.event; });
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* given) {
  return with_context([&] {
    CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    params.alloc = {.poolProps = at(given).poolProps, .bytesize = given->bytesize};
    given->dptr = add(node, graph, dependencies, count, params).params.alloc.dptr;
  });
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* params) {
  return with_device(
      [&] { give(params, work_of(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC).params.alloc); });
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                               size_t count, CUdeviceptr address) {
  return with_context([&] {
    CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEM_FREE);
    params.free.dptr = address;
    add(node, graph, dependencies, count, params);
  });
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  return with_device(
      [&] { at(address) = work_of(node, CU_GRAPH_NODE_TYPE_MEM_FREE).params.free.dptr; });
}

}  // extern "C"
