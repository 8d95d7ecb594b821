// What is hard to record on a GPU. It says whether recording left its results alone.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

constexpr int count = 256, bytes = count * sizeof(int), launches = 20;

__device__ int step = 1;

__global__ void advance(int* data, int expected_step) {
  if (step != expected_step) __trap();
  data[threadIdx.x] += step;
}

bool holds(const int* place, int expected) {
  int value = -1;
  cudaMemcpyAsync(&value, place, sizeof value, cudaMemcpyDefault, cudaStreamPerThread);
  return cudaStreamSynchronize(cudaStreamPerThread) == cudaSuccess && value == expected;
}

// With `new_step`, the graph first copies that into the variable.
bool runs_graph(int* data, int new_step = 0) {
  const cudaStream_t stream = cudaStreamPerThread;
  const int expected_step = new_step != 0 ? new_step : 1;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaMemsetAsync(data, 0, bytes, stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  if (new_step != 0)
    cudaMemcpyToSymbolAsync(step, &new_step, sizeof step, 0, cudaMemcpyHostToDevice, stream);
  advance<<<1, count, 0, stream>>>(data, expected_step);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < launches; ++i) cudaGraphLaunch(executable, stream);
  return holds(data, launches * expected_step);
}

bool runs_graph_beside_copies(int* data) {
  std::atomic<bool> is_done = false, is_right = true;
  std::atomic<int> copies = 0;
  int* other;
  cudaMalloc(&other, bytes);
  std::thread copier([&] {
    for (int i = 0; !is_done; i = ++copies) {
      cudaMemcpyAsync(other, &i, sizeof i, cudaMemcpyHostToDevice, cudaStreamPerThread);
      if (!holds(other, i)) is_right = false;
    }
  });
  while (copies == 0) continue;
  if (!runs_graph(data)) is_right = false;
  is_done = true;
  copier.join();
  return is_right;
}

bool runs_graph_in_parents_memory() {
  int ends[2], status = 1, *data;
  cudaIpcMemHandle_t handle;
  if (pipe(ends) != 0) return false;
  if (fork() == 0)
    return read(ends[0], &handle, sizeof handle) > 0 &&
           cudaIpcOpenMemHandle(reinterpret_cast<void**>(&data), handle,
                                cudaIpcMemLazyEnablePeerAccess) == cudaSuccess &&
           runs_graph(data);
  cudaMalloc(&data, bytes);
  cudaIpcGetMemHandle(&handle, data);
  return write(ends[1], &handle, sizeof handle) > 0 && wait(&status) > 0 && status == 0;
}

bool runs(const std::string& mode) {
  if (mode == "borrowed-graph") return runs_graph_in_parents_memory();
  int* data;
  mode.find("managed") == 0 ? cudaMallocManaged(&data, bytes) : cudaMalloc(&data, bytes);
  if (mode == "threads") return runs_graph_beside_copies(data);
  if (mode != "managed") return runs_graph(data, mode == "variable" ? 3 : 0);
  for (int i = 0; i < count; ++i) data[i] = i;
  advance<<<1, count>>>(data, 1);
  return cudaDeviceSynchronize() == cudaSuccess && data[7] == 8;
}

int main(int, char** words) {
  if (!runs(words[1])) return 1;
  std::puts("its results are right");
}
