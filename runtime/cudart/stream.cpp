#include "cudart/api.hpp"

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return Api()(cuStreamCreate, stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Api()(cuStreamCreate, stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return Api()(cuStreamCreateWithPriority, stream, flags, priority);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return Api()(cuStreamDestroy, stream); }

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return Api()(cuStreamGetPriority, stream, priority);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return Api()(cuStreamGetFlags, stream, flags);
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return Api()(cuStreamGetId, stream, id);
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return Api()(cuStreamGetDevice, stream, device);
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID id,
                                   cudaStreamAttrValue* value) {
  return Api()(cuStreamGetAttribute, stream, id, value);
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID id,
                                   const cudaStreamAttrValue* value) {
  return Api()(cuStreamSetAttribute, stream, id, value);
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t target, cudaStream_t source) {
  return Api()(cuStreamCopyAttributes, target, source);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return Api()(cuStreamQuery, stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Api()(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return Api()(cuStreamWaitEvent, stream, event, flags);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return Api()(cuStreamAddCallback, stream, callback, data, flags);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return Api()(cuLaunchHostFunc, stream, function, data);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t size,
                                     unsigned flags) {
  return Api()(cuStreamAttachMemAsync, stream, pointer, size, flags);
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return Api()(cuEventCreate, event, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Api()(cuEventCreate, event, flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return Api()(cuEventDestroy, event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Api()(cuEventRecord, event, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return Api()(cuEventRecordWithFlags, event, stream, flags);
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return Api()(cuEventQuery, event); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return Api()(cuEventSynchronize, event); }

cudaError_t V2_BEFORE_13(cudaEventElapsedTime)(float* time_ms, cudaEvent_t start, cudaEvent_t end) {
  return Api()(cuEventElapsedTime_v2, time_ms, start, end);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return Api()(cuStreamBeginCapture, stream, mode);
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData* edges, size_t count,
                                          cudaStreamCaptureMode mode) {
  return Api()(cuStreamBeginCaptureToGraph, stream, graph, dependencies, edges, count, mode);
}

decltype(cudaStreamBeginCapture) cudaStreamBeginCapture_ptsz;
cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t stream, cudaStreamCaptureMode mode) {
  runtime::use_per_thread_streams();
  return cudaStreamBeginCapture(stream, mode);
}

decltype(cudaStreamBeginCaptureToGraph) cudaStreamBeginCaptureToGraph_ptsz;
cudaError_t cudaStreamBeginCaptureToGraph_ptsz(cudaStream_t stream, cudaGraph_t graph,
                                               const cudaGraphNode_t* dependencies,
                                               const cudaGraphEdgeData* edges, size_t count,
                                               cudaStreamCaptureMode mode) {
  runtime::use_per_thread_streams();
  return cudaStreamBeginCaptureToGraph(stream, graph, dependencies, edges, count, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Api()(cuStreamEndCapture, stream, graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return Api()(cuStreamIsCapturing, stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return Api()(cuThreadExchangeStreamCaptureMode, mode);
}

cudaError_t V2_BEFORE_13(cudaStreamUpdateCaptureDependencies)(cudaStream_t stream,
                                                              cudaGraphNode_t* dependencies,
                                                              const cudaGraphEdgeData* edges,
                                                              size_t count, unsigned flags) {
  return Api()(cuStreamUpdateCaptureDependencies_v2, stream, dependencies, edges, count, flags);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies,
                                     const cudaGraphEdgeData** edges, size_t* count) {
  return Api()(cuStreamGetCaptureInfo, stream, status, id, graph, dependencies, edges, count);
}
#else
cudaError_t cudaStreamGetCaptureInfo_v3(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                        unsigned long long* id, cudaGraph_t* graph,
                                        const cudaGraphNode_t** dependencies,
                                        const cudaGraphEdgeData** edges, size_t* count) {
  return Api()(cuStreamGetCaptureInfo_v3, stream, status, id, graph, dependencies, edges, count);
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                        unsigned long long* id, cudaGraph_t* graph,
                                        const cudaGraphNode_t** dependencies, size_t* count) {
  return Api()(cuStreamGetCaptureInfo_v2, stream, status, id, graph, dependencies, count);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                size_t count, unsigned flags) {
  return Api()(cuStreamUpdateCaptureDependencies, stream, dependencies, count, flags);
}

cudaError_t cudaEventElapsedTime(float* time_ms, cudaEvent_t start, cudaEvent_t end) {
  return Api()(cuEventElapsedTime, time_ms, start, end);
}
#endif

}  // extern "C"
