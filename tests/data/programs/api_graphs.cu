// Graphs, built by hand and by capture. It passes on a GPU too.
#include <cstdio>
#include <cstdlib>

#include "expect.cuh"

// The digits show in which order the kernels ran.
__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

int *number, *copied;
cudaStream_t stream;

int run(cudaGraphExec_t executable) {
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  return *copied;
}

struct Append {
  int digit;
  void* arguments[2] = {&number, &digit};
  cudaKernelNodeParams params = {reinterpret_cast<void*>(append), 1, 1, 0, arguments};
};

void by_hand() {
  cudaGraph_t graph, inner, twin;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphCreate(&inner, 0));
  cudaGraphNode_t clear, first, second, child, empty, copy, host;
  Append one{1}, two{2}, three{3};
  OK(cudaGraphAddKernelNode(&child, inner, nullptr, 0, &three.params));

  // The nodes are not made in the order in which they must run.
  OK(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &two.params));
  const cudaMemsetParams zero = {number, 0, 0, sizeof(int), 1, 1};
  OK(cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &zero));
  OK(cudaGraphAddKernelNode(&first, graph, &clear, 1, &one.params));
  one.digit = 9;
  OK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  OK(cudaGraphAddChildGraphNode(&child, graph, &second, 1, inner));
  OK(cudaGraphDestroy(inner));
  cudaGraphNodeParams nothing = {cudaGraphNodeTypeEmpty};
  OK(cudaGraphAddNode(&empty, graph, &child, nullptr, 1, &nothing));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &empty, 1, copied, number, 4, cudaMemcpyDeviceToHost));
  const cudaHostNodeParams negate = {[](void*) { *copied = -*copied; }, nullptr};
  OK(cudaGraphAddHostNode(&host, graph, &copy, 1, &negate));

  size_t count = 0;
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  EXPECT(count == 6);
  cudaGraphNode_t found[6];
  OK(cudaGraphGetRootNodes(graph, found, &count));
  EXPECT(count == 1 && found[0] == clear);
  cudaKernelNodeParams params;
  OK(cudaGraphKernelNodeGetParams(first, &params));
  EXPECT(params.func == one.params.func && *static_cast<int*>(params.kernelParams[1]) == 1);

  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphUpload(executable, stream));
  EXPECT(run(executable) == -123);
  OK(cudaGraphExecKernelNodeSetParams(executable, first, &one.params));
  EXPECT(run(executable) == -923);
  OK(cudaGraphNodeSetEnabled(executable, second, 0));
  EXPECT(run(executable) == -93);
  OK(cudaGraphNodeSetEnabled(executable, second, 1));

  OK(cudaGraphClone(&twin, graph));
  OK(cudaGraphNodeFindInClone(found, second, twin));
  OK(cudaGraphKernelNodeSetParams(found[0], &three.params));
  cudaGraphExecUpdateResultInfo outcome;
  OK(cudaGraphExecUpdate(executable, twin, &outcome));
  EXPECT(run(executable) == -133);
  OK(cudaGraphDestroyNode(found[0]));
  EXPECT(cudaGraphExecUpdate(executable, twin, &outcome) == cudaErrorGraphExecUpdateFailure);
  EXPECT(outcome.result == cudaGraphExecUpdateErrorTopologyChanged);
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(twin));
  OK(cudaGraphDestroy(graph));
}

void by_capture() {
  cudaStream_t side;
  cudaEvent_t event;
  OK(cudaStreamCreate(&side));
  OK(cudaEventCreate(&event));
  *copied = 0;

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  int* scratch;
  OK(cudaMallocAsync(&scratch, 4, stream));
  OK(cudaMemsetAsync(scratch, 0, 4, stream));
  append<<<1, 1, 0, stream>>>(scratch, 4);
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(scratch, 5);
  cudaStreamCaptureStatus status;
  OK(cudaStreamIsCapturing(side, &status));
  EXPECT(status == cudaStreamCaptureStatusActive);
  OK(cudaEventRecord(event, side));
  OK(cudaStreamWaitEvent(stream, event));
  OK(cudaMemcpyAsync(copied, scratch, 4, cudaMemcpyDeviceToHost, stream));
  OK(cudaFreeAsync(scratch, stream));
  cudaGraph_t graph;
  OK(cudaStreamEndCapture(stream, &graph));
  EXPECT(*copied == 0);

  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  EXPECT(run(executable) == 45 && run(executable) == 45);
  OK(cudaGraphExecDestroy(executable));

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(number, 6);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
}

int main() {
  OK(cudaMalloc(&number, 4));
  OK(cudaMallocHost(&copied, 4));
  OK(cudaStreamCreate(&stream));
  by_hand();
  by_capture();
  std::puts("ok");
}
