#include <cuda_occupancy.h>

#include "driver/context.hpp"
#include "driver/graph.hpp"
#include "driver/module.hpp"

// A kernel's attributes, and the occupancy that follows from them.
namespace workbench::driver {
namespace {

int get_function_attribute(const Kernel::Loaded& kernel, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kernel.most_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return kernel.shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return kernel.constant_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return kernel.local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return kernel.registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return kernel.ptx_sm;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return kernel.sm;
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: return 0;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return kernel.most_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return kernel.carveout_percent;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return kernel.cluster ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return kernel.cluster.value_or(
          kernel.required_cluster)[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return kernel.allows_large_clusters ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return kernel.cluster_policy;
    default: fail(CUDA_ERROR_INVALID_VALUE);
  }
}

void set_function_attribute(Kernel::Loaded& kernel, CUfunction_attribute attribute, int value) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      require(value >= 0 &&
              s64{value} + kernel.shared_bytes <=
                  device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
      kernel.most_dynamic_shared_bytes = value;
      break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      require(value >= -1 && value <= 100);
      kernel.carveout_percent = value;
      break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      require(value >= 0);
      require(!kernel.cluster, CUDA_ERROR_NOT_PERMITTED);
      kernel.required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
      break;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      kernel.allows_large_clusters = value != 0;
      break;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      kernel.cluster_policy = value;
      break;
    default: fail(CUDA_ERROR_INVALID_VALUE);
  }
}

void get_parameter(const void* function, size_t index, size_t* offset, size_t* size) {
  const auto& parameters = load_kernel(function).parameters;
  require(index < parameters.size());
  at(offset) = parameters[index].offset;
  set_if_wanted(size, parameters[index].size);
}

cudaOccDeviceProp occupancy_limits() {
  const auto get = device_attribute;
  cudaOccDeviceProp limits;
  limits.computeMajor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  limits.computeMinor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  limits.maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  limits.maxThreadsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  limits.regsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  limits.regsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  limits.warpSize = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  limits.sharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  limits.sharedMemPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  limits.numSms = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  limits.sharedMemPerBlockOptin = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  limits.reservedSharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  return limits;
}

int resident_blocks(const Kernel::Loaded& kernel, int threads, size_t shared_bytes) {
  require(threads > 0);
  if (static_cast<u32>(threads) > kernel.most_threads) return 0;
  const cudaOccDeviceProp limits = occupancy_limits();
  cudaOccFuncAttributes needs;
  needs.maxThreadsPerBlock = kernel.most_threads;
  needs.numRegs = kernel.registers;
  needs.sharedSizeBytes = kernel.shared_bytes;
  needs.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  needs.maxDynamicSharedSizeBytes = kernel.most_dynamic_shared_bytes;
  needs.numBlockBarriers = 1;
  cudaOccDeviceState state;
  state.carveoutConfig = kernel.carveout_percent;
  cudaOccResult result;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &limits, &needs, &state, threads,
                                              shared_bytes) != CUDA_OCC_SUCCESS)
    lack("this architecture");
  return result.activeBlocksPerMultiprocessor;
}

int resident_blocks_on_device(const Kernel::Loaded& kernel, const CUlaunchConfig& config) {
  const int threads = config.blockDimX * config.blockDimY * config.blockDimZ;
  return resident_blocks(kernel, std::max(threads, 1), config.sharedMemBytes) *
         welcome().multiprocessors;
}

int volume(const exec::Shape& shape) { return shape[0] * shape[1] * shape[2]; }

}  // namespace

std::optional<exec::Shape> required_cluster(const Kernel::Loaded& kernel) {
  if (kernel.required_cluster == exec::Shape{}) return kernel.cluster;
  return kernel.required_cluster;
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return with_context(
      [&] { at(value) = get_function_attribute(load_kernel(function), attribute); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return with_context([&] { set_function_attribute(load_kernel(function), attribute, value); });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache) {
  return with_context([&] { find_kernel(function); });
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig) {
  return with_context([&] { find_kernel(function); });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return with_device([&] { at(module) = handle_of(*find_kernel(function).module); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return with_device([&] { at(name) = find_kernel(function).name.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return with_context([&] { get_parameter(function, index, offset, size); });
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  return with_device([&] {
    at(state) = find_kernel(function).loaded ? CU_FUNCTION_LOADING_STATE_LOADED
                                             : CU_FUNCTION_LOADING_STATE_UNLOADED;
  });
}

CUresult cuFuncLoad(CUfunction function) {
  return with_context([&] { load_kernel(function); });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return with_context([&] { at(function) = handle_of(find_kernel(kernel)); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return with_device(
      [&] { at(library) = reinterpret_cast<CUlibrary>(handle_of(*find_kernel(kernel).module)); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(value) = get_function_attribute(load_kernel(kernel), attribute);
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  return with_device([&] {
    check_device(device);
    set_function_attribute(load_kernel(kernel), attribute, value);
  });
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache, CUdevice device) {
  return with_device([&] {
    check_device(device);
    find_kernel(kernel);
  });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return with_device([&] { at(name) = find_kernel(kernel).name.c_str(); });
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return with_device([&] { get_parameter(kernel, index, offset, size); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return with_context(
      [&] { at(blocks) = resident_blocks(load_kernel(function), threads, shared_bytes); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function,
                                                              int threads, size_t shared_bytes,
                                                              unsigned) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int limit) {
  return with_context([&] {
    const Kernel::Loaded& kernel = load_kernel(function);
    require(limit >= 0);
    const int most = limit > 0 ? std::min<int>(limit, kernel.most_threads) : kernel.most_threads;
    int best_blocks = 0, best_threads = 0;
    for (int threads = most; threads > 0; threads = (threads - 1) / 32 * 32) {
      const int blocks = resident_blocks(
          kernel, threads, shared_bytes_for != nullptr ? shared_bytes_for(threads) : shared_bytes);
      if (blocks * threads <= best_blocks * best_threads) continue;
      best_blocks = blocks;
      best_threads = threads;
    }
    at(grid) = best_blocks * welcome().multiprocessors;
    at(block) = best_threads;
  });
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, CUfunction function,
                                                   CUoccupancyB2DSize shared_bytes_for,
                                                   size_t shared_bytes, int limit, unsigned) {
  return cuOccupancyMaxPotentialBlockSize(grid, block, function, shared_bytes_for, shared_bytes,
                                          limit);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, CUfunction function,
                                                 int blocks, int threads) {
  return with_context([&] {
    const Kernel::Loaded& kernel = load_kernel(function);
    require(blocks > 0 && resident_blocks(kernel, threads, 0) >= blocks);
    size_t fits = 0, too_much = kernel.most_dynamic_shared_bytes + 1;
    while (too_much - fits > 1) {
      const size_t middle = (fits + too_much) / 2;
      (resident_blocks(kernel, threads, middle) >= blocks ? fits : too_much) = middle;
    }
    at(shared_bytes) = fits;
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction function,
                                            const CUlaunchConfig* config) {
  return with_context([&] {
    const Kernel::Loaded& kernel = load_kernel(function);
    const auto cluster = required_cluster(kernel);
    const int most = kernel.allows_large_clusters ? 16 : 8;
    at(size) = resident_blocks_on_device(kernel, at(config)) == 0 || welcome().sm < 90 ? 0
               : cluster ? volume(*cluster)
                         : most;
  });
}

CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction function,
                                      const CUlaunchConfig* config) {
  return with_context([&] {
    const Kernel::Loaded& kernel = load_kernel(function);
    auto cluster = cluster_of(attributes_of(at(config)));
    if (!cluster) cluster = required_cluster(kernel);
    require(cluster && volume(*cluster) > 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);
    at(count) = resident_blocks_on_device(kernel, *config) / volume(*cluster);
  });
}

}  // extern "C"
