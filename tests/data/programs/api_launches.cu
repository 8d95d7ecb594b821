// Devices, launches, streams and errors in the runtime API. It passes on an H100 too.
#include <cooperative_groups.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "expect.cuh"

struct Mixed {
  char small;
  double large;
};

__global__ void sum(int* result, char first, Mixed second) {
  *result = first + second.small + second.large;
}

__global__ void count(int* result) { atomicAdd(result, 1); }

__global__ void use_shared(int* result, int index) {
  extern __shared__ int words[];
  if (threadIdx.x == 0) words[index] = 7;
  __syncthreads();
  if (threadIdx.x == 1) *result = words[index];
}

__global__ void count_after_all(int* result) {
  atomicAdd(result, 1);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) result[1] = result[0];
}

__global__ void add_cluster_size(int* result) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(result, cooperative_groups::this_cluster().num_blocks());
#endif
}

int* result;

// Its destructor calls CUDA after main has returned.
struct LateCaller {
  ~LateCaller() { cudaFree(result); }
} late_caller;

int take_result() {
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
  const int value = *result;
  *result = 0;
  return value;
}

void device(const cudaDeviceProp& properties) {
  int value = 0;
  OK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0));
  EXPECT(value > 0 && value == properties.multiProcessorCount);
  EXPECT(properties.warpSize == 32 && properties.maxThreadsDim[2] == 64);
  EXPECT(properties.unifiedAddressing && properties.sharedMemPerBlock == 48 << 10);
  size_t free = 0, total = 0;
  OK(cudaMemGetInfo(&free, &total));
  EXPECT(free > 0 && free <= total && total == properties.totalGlobalMem);
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  OK(cudaDeviceGetLimit(&total, cudaLimitStackSize));
  EXPECT(total == 2048);

  EXPECT(cudaSetDevice(99) == cudaErrorInvalidDevice);
  std::thread([] { OK(cudaGetLastError()); }).join();
  const cudaError_t error = cudaGetLastError();
  EXPECT(std::strcmp(cudaGetErrorName(error), "cudaErrorInvalidDevice") == 0);
  EXPECT(std::strcmp(cudaGetErrorString(error), "invalid device ordinal") == 0);

  const pid_t child = fork();
  if (child == 0) _exit(cudaMalloc(&result, 4));
  EXPECT(waitpid(child, &value, 0) == child && WEXITSTATUS(value) == cudaErrorInitializationError);
}

void launches(const cudaDeviceProp& properties) {
  sum<<<1, 1>>>(result, 1, {2, 3.0});
  EXPECT(take_result() == 6);
  count<<<dim3(2, 1, 2), dim3(3, 2)>>>(result);
  EXPECT(take_result() == 24);
  count<<<1, 2048>>>(result);
  EXPECT(cudaGetLastError() != cudaSuccess && take_result() == 0);

  constexpr int shared_bytes = 60 << 10;
  use_shared<<<1, 2, shared_bytes>>>(result, 0);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  use_shared<<<1, 2, shared_bytes>>>(result, shared_bytes / 4 - 1);
  EXPECT(take_result() == 7);
  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, use_shared));
  EXPECT(attributes.maxDynamicSharedSizeBytes == shared_bytes && attributes.numRegs > 0);

  int blocks = 0, threads = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 256, 0));
  EXPECT(blocks * 256 == properties.maxThreadsPerMultiProcessor);
  OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, count));
  EXPECT(blocks * threads ==
         properties.multiProcessorCount * properties.maxThreadsPerMultiProcessor);

  void* arguments[] = {&result};
  OK(cudaLaunchCooperativeKernel(count_after_all, 3, 1, arguments));
  EXPECT(take_result() == 3 && result[1] == 3);

  if (!properties.clusterLaunch) return;
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config = {4, 1, 0, nullptr, &cluster, 1};
  OK(cudaLaunchKernelEx(&config, add_cluster_size, result));
  EXPECT(take_result() == 8);
}

void streams() {
  int least = 0, greatest = 0, priority = 0, calls = 0;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t first, second;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, greatest - 1));
  OK(cudaStreamGetPriority(second, &priority));
  EXPECT(priority == greatest);

  cudaEvent_t start, end;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventRecord(start, first));
  count<<<1, 2, 0, first>>>(result);
  OK(cudaEventRecord(end, first));
  OK(cudaStreamWaitEvent(second, end));
  const cudaHostFn_t host_function = [](void* data) { *static_cast<int*>(data) += *result; };
  const cudaStreamCallback_t callback = [](cudaStream_t, cudaError_t, void* data) {
    *static_cast<int*>(data) *= 10;
  };
  OK(cudaLaunchHostFunc(second, host_function, &calls));
  OK(cudaStreamAddCallback(second, callback, &calls, 0));
  OK(cudaStreamSynchronize(second));
  EXPECT(calls == 20 && take_result() == 2);
  float time_ms = 0;
  OK(cudaEventElapsedTime(&time_ms, start, end));
  EXPECT(time_ms > 0);
  OK(cudaEventDestroy(start));
  OK(cudaEventDestroy(end));
  OK(cudaStreamDestroy(first));
  OK(cudaStreamDestroy(second));

  const auto launch_some = [] {
    for (int i = 0; i < 20; ++i) count<<<1, 1, 0, cudaStreamPerThread>>>(result);
    OK(cudaStreamSynchronize(cudaStreamPerThread));
  };
  std::thread other(launch_some);
  launch_some();
  other.join();
  EXPECT(take_result() == 40);
}

int main() {
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  device(properties);
  OK(cudaMallocManaged(&result, 2 * sizeof(int)));
  *result = 0;
  launches(properties);
  streams();
  std::puts("ok");
}
