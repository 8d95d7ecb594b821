#include "cudart/params.hpp"

namespace workbench::cudart {
namespace {

template <typename Kernel>
Params kernel_params(const Kernel* kernel) {
  if (kernel == nullptr) return {.status = CUDA_ERROR_INVALID_VALUE};
  const dim3 grid = kernel->gridDim, block = kernel->blockDim;
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_KERNEL);
  params.kernel = {convert<CUfunction>(kernel->func),
                   grid.x,
                   grid.y,
                   grid.z,
                   block.x,
                   block.y,
                   block.z,
                   kernel->sharedMemBytes,
                   kernel->kernelParams,
                   kernel->extra};
  return {params};
}

// Only kernels and copies are laid out differently.
Params general_params(const cudaGraphNodeParams* given) {
  if (given == nullptr) return {.status = CUDA_ERROR_INVALID_VALUE};
  if (given->type == cudaGraphNodeTypeKernel) return kernel_params(&given->kernel);
  if (given->type == cudaGraphNodeTypeMemcpy) return copy_params(&given->memcpy.copyParams);
  return {*convert<const CUgraphNodeParams*>(given)};
}

CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
             Params made) {
  if (made.status != CUDA_SUCCESS) return made.status;
  return cuGraphAddNode_v2(node, graph, dependencies, nullptr, count, &made.params);
}

CUresult add_general(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                     const CUgraphEdgeData* edges, size_t count, cudaGraphNodeParams* given) {
  Params made = general_params(given);
  if (made.status != CUDA_SUCCESS) return made.status;
  const CUresult status = cuGraphAddNode_v2(node, graph, dependencies, edges, count, &made.params);
  if (given->type == cudaGraphNodeTypeMemAlloc)
    given->alloc.dptr = convert<void*>(made.params.alloc.dptr);
  return status;
}

CUresult set(CUgraphNode node, Params made) {
  return made.status != CUDA_SUCCESS ? made.status : cuGraphNodeSetParams(node, &made.params);
}

CUresult set_instance(CUgraphExec executable, CUgraphNode node, Params made) {
  if (made.status != CUDA_SUCCESS) return made.status;
  return cuGraphExecNodeSetParams(executable, node, &made.params);
}

CUresult get_kernel(CUgraphNode node, cudaKernelNodeParams* params) {
  if (params == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUDA_KERNEL_NODE_PARAMS kernel = {};
  if (const CUresult status = cuGraphKernelNodeGetParams(node, &kernel)) return status;
  *params = {const_cast<void*>(runtime::host_function_of(kernel.func)),
             {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
             {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
             kernel.sharedMemBytes,
             kernel.kernelParams};
  return CUDA_SUCCESS;
}

CUresult get_copy(CUgraphNode node, cudaMemcpy3DParms* params) {
  if (params == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUDA_MEMCPY3D copy = {};
  if (const CUresult status = cuGraphMemcpyNodeGetParams(node, &copy)) return status;
  *params = runtime_form(copy);
  return CUDA_SUCCESS;
}

}  // namespace
}  // namespace workbench::cudart

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t V2_BEFORE_13(cudaGraphAddNode)(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* dependencies,
                                           const cudaGraphEdgeData* edges, size_t count,
                                           cudaGraphNodeParams* params) {
  return Api()(add_general, node, graph, dependencies, edges, count, params);
}

#if CUDART_VERSION < 13000
cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                             const cudaGraphNode_t* dependencies, size_t count,
                             cudaGraphNodeParams* params) {
  return Api()(add_general, node, graph, dependencies, nullptr, count, params);
}
#endif

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* params) {
  return Api()(set, node, general_params(params));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* params) {
  return Api()(set_instance, executable, node, general_params(params));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaKernelNodeParams* params) {
  return Api()(add, node, graph, dependencies, count, kernel_params(params));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* params) {
  return Api()(set, node, kernel_params(params));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* params) {
  return Api()(set_instance, executable, node, kernel_params(params));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* params) {
  return Api()(get_kernel, node, params);
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            cudaKernelNodeAttrValue* value) {
  return Api()(cuGraphKernelNodeGetAttribute, node, id, value);
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue* value) {
  return Api()(cuGraphKernelNodeSetAttribute, node, id, value);
}

cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t target, cudaGraphNode_t source) {
  return Api()(cuGraphKernelNodeCopyAttributes, target, source);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaMemcpy3DParms* params) {
  return Api()(add, node, graph, dependencies, count, copy_params(params));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* params) {
  return Api()(set, node, copy_params(params));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* params) {
  return Api()(set_instance, executable, node, copy_params(params));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* params) {
  return Api()(get_copy, node, params);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count,
                                     void* target, const void* source, size_t size,
                                     cudaMemcpyKind kind) {
  return Api()(add, node, graph, dependencies, count, copy_params(target, source, size, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* target, const void* source,
                                           size_t size, cudaMemcpyKind kind) {
  return Api()(set, node, copy_params(target, source, size, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               void* target, const void* source, size_t size,
                                               cudaMemcpyKind kind) {
  return Api()(set_instance, executable, node, copy_params(target, source, size, kind));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* dependencies, size_t count,
                                           const void* symbol, const void* source, size_t size,
                                           size_t offset, cudaMemcpyKind kind) {
  return Api()(add, node, graph, dependencies, count,
               to_symbol_params(symbol, source, size, offset, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol,
                                                 const void* source, size_t size, size_t offset,
                                                 cudaMemcpyKind kind) {
  return Api()(set, node, to_symbol_params(symbol, source, size, offset, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable,
                                                     cudaGraphNode_t node, const void* symbol,
                                                     const void* source, size_t size, size_t offset,
                                                     cudaMemcpyKind kind) {
  return Api()(set_instance, executable, node,
               to_symbol_params(symbol, source, size, offset, kind));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* dependencies, size_t count,
                                             void* target, const void* symbol, size_t size,
                                             size_t offset, cudaMemcpyKind kind) {
  return Api()(add, node, graph, dependencies, count,
               from_symbol_params(target, symbol, size, offset, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* target,
                                                   const void* symbol, size_t size, size_t offset,
                                                   cudaMemcpyKind kind) {
  return Api()(set, node, from_symbol_params(target, symbol, size, offset, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable,
                                                       cudaGraphNode_t node, void* target,
                                                       const void* symbol, size_t size,
                                                       size_t offset, cudaMemcpyKind kind) {
  return Api()(set_instance, executable, node,
               from_symbol_params(target, symbol, size, offset, kind));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaMemsetParams* params) {
  return Api()(cuGraphAddMemsetNode, node, graph, dependencies, count, params, nullptr);
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* params) {
  return Api()(cuGraphMemsetNodeGetParams, node, params);
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* params) {
  return Api()(cuGraphMemsetNodeSetParams, node, params);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* params) {
  return Api()(cuGraphExecMemsetNodeSetParams, executable, node, params, nullptr);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* dependencies, size_t count,
                                 const cudaHostNodeParams* params) {
  return Api()(cuGraphAddHostNode, node, graph, dependencies, count, params);
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* params) {
  return Api()(cuGraphHostNodeGetParams, node, params);
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* params) {
  return Api()(cuGraphHostNodeSetParams, node, params);
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const cudaHostNodeParams* params) {
  return Api()(cuGraphExecHostNodeSetParams, executable, node, params);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* dependencies, size_t count,
                                       cudaGraph_t child) {
  return Api()(cuGraphAddChildGraphNode, node, graph, dependencies, count, child);
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* child) {
  return Api()(cuGraphChildGraphNodeGetGraph, node, child);
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return Api()(cuGraphExecChildGraphNodeSetParams, executable, node, child);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* dependencies, size_t count) {
  return Api()(cuGraphAddEmptyNode, node, graph, dependencies, count);
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* dependencies, size_t count,
                                        cudaEvent_t event) {
  return Api()(cuGraphAddEventRecordNode, node, graph, dependencies, count, event);
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return Api()(cuGraphEventRecordNodeGetEvent, node, event);
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return Api()(cuGraphEventRecordNodeSetEvent, node, event);
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return Api()(cuGraphExecEventRecordNodeSetEvent, executable, node, event);
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* dependencies, size_t count,
                                      cudaEvent_t event) {
  return Api()(cuGraphAddEventWaitNode, node, graph, dependencies, count, event);
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return Api()(cuGraphEventWaitNodeGetEvent, node, event);
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return Api()(cuGraphEventWaitNodeSetEvent, node, event);
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return Api()(cuGraphExecEventWaitNodeSetEvent, executable, node, event);
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count,
                                     cudaMemAllocNodeParams* params) {
  return Api()(cuGraphAddMemAllocNode, node, graph, dependencies, count, params);
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node, cudaMemAllocNodeParams* params) {
  return Api()(cuGraphMemAllocNodeGetParams, node, params);
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* dependencies, size_t count,
                                    void* pointer) {
  return Api()(cuGraphAddMemFreeNode, node, graph, dependencies, count, pointer);
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* pointer) {
  return Api()(cuGraphMemFreeNodeGetParams, node, pointer);
}

}  // extern "C"
