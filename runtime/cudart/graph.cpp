#include "cudart/api.hpp"

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return Api()(cuGraphCreate, graph, flags);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return Api()(cuGraphDestroy, graph); }

cudaError_t cudaGraphClone(cudaGraph_t* copy, cudaGraph_t graph) {
  return Api()(cuGraphClone, copy, graph);
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* node, cudaGraphNode_t original,
                                     cudaGraph_t copy) {
  return Api()(cuGraphNodeFindInClone, node, original, copy);
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) { return Api()(cuGraphDestroyNode, node); }

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return Api()(cuGraphNodeGetType, node, type);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return Api()(cuGraphGetNodes, graph, nodes, count);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return Api()(cuGraphGetRootNodes, graph, nodes, count);
}

cudaError_t V2_BEFORE_13(cudaGraphGetEdges)(cudaGraph_t graph, cudaGraphNode_t* from,
                                            cudaGraphNode_t* to, cudaGraphEdgeData* edges,
                                            size_t* count) {
  return Api()(cuGraphGetEdges_v2, graph, from, to, edges, count);
}

cudaError_t V2_BEFORE_13(cudaGraphNodeGetDependencies)(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                                       cudaGraphEdgeData* edges, size_t* count) {
  return Api()(cuGraphNodeGetDependencies_v2, node, nodes, edges, count);
}

cudaError_t V2_BEFORE_13(cudaGraphNodeGetDependentNodes)(cudaGraphNode_t node,
                                                         cudaGraphNode_t* nodes,
                                                         cudaGraphEdgeData* edges, size_t* count) {
  return Api()(cuGraphNodeGetDependentNodes_v2, node, nodes, edges, count);
}

cudaError_t V2_BEFORE_13(cudaGraphAddDependencies)(cudaGraph_t graph, const cudaGraphNode_t* from,
                                                   const cudaGraphNode_t* to,
                                                   const cudaGraphEdgeData* edges, size_t count) {
  return Api()(cuGraphAddDependencies_v2, graph, from, to, edges, count);
}

cudaError_t V2_BEFORE_13(cudaGraphRemoveDependencies)(cudaGraph_t graph,
                                                      const cudaGraphNode_t* from,
                                                      const cudaGraphNode_t* to,
                                                      const cudaGraphEdgeData* edges,
                                                      size_t count) {
  return Api()(cuGraphRemoveDependencies_v2, graph, from, to, edges, count);
}

#if CUDART_VERSION < 13000
cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              size_t* count) {
  return Api()(cuGraphGetEdges, graph, from, to, count);
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                         size_t* count) {
  return Api()(cuGraphNodeGetDependencies, node, nodes, count);
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                           size_t* count) {
  return Api()(cuGraphNodeGetDependentNodes, node, nodes, count);
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, size_t count) {
  return Api()(cuGraphAddDependencies, graph, from, to, count);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, size_t count) {
  return Api()(cuGraphRemoveDependencies, graph, from, to, count);
}
#endif

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return Api()(cuGraphInstantiateWithFlags, executable, graph, flags);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return Api()(cuGraphInstantiateWithFlags, executable, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* executable, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* params) {
  return Api()(cuGraphInstantiateWithParams, executable, graph, params);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return Api()(cuGraphExecDestroy, executable);
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t executable, unsigned long long* flags) {
  return Api()(cuGraphExecGetFlags, executable, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* outcome) {
  return Api()(cuGraphExecUpdate, executable, graph, outcome);
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    unsigned is_enabled) {
  return Api()(cuGraphNodeSetEnabled, executable, node, is_enabled);
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    unsigned* is_enabled) {
  return Api()(cuGraphNodeGetEnabled, executable, node, is_enabled);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return Api()(cuGraphUpload, executable, stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return Api()(cuGraphLaunch, executable, stream);
}

}  // extern "C"
