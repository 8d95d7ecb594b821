#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "cudart/api.hpp"

namespace workbench::cudart {
namespace {

// Between <<< and >>>. It is a stack, because working out an argument may launch another kernel.
struct Configuration {
  dim3 grid, block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

thread_local std::array<Configuration, 8> configurations;
thread_local size_t configuration_count = 0;
// Older compilers turn <<< >>> into a pop and then an ordinary cudaLaunchKernel.
thread_local bool has_just_popped = false;

CUlaunchConfig driver_form(const cudaLaunchConfig_t& config) {
  const dim3 grid = config.gridDim, block = config.blockDim;
  const unsigned shared_bytes = std::min<size_t>(config.dynamicSmemBytes, UINT_MAX);
  return {grid.x,         grid.y,        grid.z,
          block.x,        block.y,       block.z,
          shared_bytes,   config.stream, convert<CUlaunchAttribute*>(config.attrs),
          config.numAttrs};
}

CUresult launch(const cudaLaunchConfig_t* config, CUfunction function, void** arguments) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUlaunchConfig converted = driver_form(*config);
  return cuLaunchKernelEx(&converted, function, arguments, nullptr);
}

cudaError_t launch_plain(const Api& api, const void* function, const cudaLaunchConfig_t& config,
                         void** arguments) {
  if (!std::exchange(has_just_popped, false)) return api(launch, &config, function, arguments);
  const CUlaunchConfig converted = driver_form(config);
  const cudaError_t error = api(runtime::launch_unchecked, &converted, function, arguments);
  if (error != cudaSuccess) note_dropped_result();
  return error;
}

CUresult ask_of_clusters(CUresult (*query)(int*, CUfunction, const CUlaunchConfig*), int* answer,
                         CUfunction function, const cudaLaunchConfig_t* config) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUlaunchConfig converted = driver_form(*config);
  return query(answer, function, &converted);
}

CUresult get_attributes(cudaFuncAttributes* attributes, CUfunction function) {
  if (attributes == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (const CUresult status = cuFuncLoad(function)) return status;
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    cuFuncGetAttribute(&value, attribute, function);
    return value;
  };
  *attributes = {
      .sharedSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
      .constSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)),
      .localSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)),
      .maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
      .ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION),
      .binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
      .cacheModeCA = get(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA),
      .maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
      .preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
      .clusterDimMustBeSet = get(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET),
      .requiredClusterWidth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
      .requiredClusterHeight = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
      .requiredClusterDepth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH),
      .clusterSchedulingPolicyPreference =
          get(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
      .nonPortableClusterSizeAllowed = get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)};
  return CUDA_SUCCESS;
}

CUmodule module_of(void** handle) { return reinterpret_cast<CUmodule>(handle); }

}  // namespace
}  // namespace workbench::cudart

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

// What nvcc's own code calls. The headers that declare these, in crt/, are for nvcc alone.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-declarations"

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(runtime::register_fatbin(wrapper));
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void** module) { runtime::unregister_fatbin(module_of(module)); }

void __cudaRegisterFunction(void** module, const char* host_function, char*, const char* name, int,
                            uint3*, uint3*, dim3*, dim3*, int*) {
  runtime::register_function(module_of(module), host_function, name);
}

void __cudaRegisterVar(void** module, char* host_variable, char*, const char* name, int, size_t,
                       int, int) {
  runtime::register_variable(module_of(module), host_variable, name);
}

void __cudaRegisterManagedVar(void** module, void** host_pointer, char*, const char* name, int,
                              size_t, int, int) {
  runtime::register_managed_variable(module_of(module), host_pointer, name);
}

cudaError_t __cudaGetProcAddress() { return Api()(runtime::report_lack, nullptr); }

void __cudaRegisterHostVar() { Api()(runtime::report_lack, nullptr); }

void __cudaRegisterUnifiedTable() { Api()(runtime::report_lack, nullptr); }

char __cudaInitModule(void** module) {
  return Api()(runtime::load_managed_variables, module_of(module)) == cudaSuccess ? 1 : 0;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  if (configuration_count == configurations.size())
    return Api("<<< >>>")(runtime::report_lack, "launches nested over 8 deep in its arguments");
  configurations[configuration_count++] = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  if (configuration_count == 0) return note(runtime_error(cudaErrorMissingConfiguration));
  const Configuration& top = configurations[--configuration_count];
  *grid = top.grid;
  *block = top.block;
  *shared_bytes = top.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = top.stream;
  has_just_popped = true;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return Api()(runtime::find_function, kernel, function);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return launch_plain(Api("cudaLaunchKernel"), kernel, {grid, block, shared_bytes, stream},
                      arguments);
}

[[gnu::alias("__cudaLaunchKernel")]] decltype(__cudaLaunchKernel) __cudaLaunchKernel_ptsz;

#pragma GCC diagnostic pop

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch_plain(Api(), function, {grid, block, shared_bytes, stream}, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeCooperative};
  attribute.val.cooperative = 1;
  const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, &attribute, 1};
  return Api()(launch, &config, function, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return Api()(launch, config, function, arguments);
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return Api()(runtime::find_function, kernel, function);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* handle, const void* function) {
  return Api()(runtime::find_function, handle, function);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return Api()(get_attributes, attributes, function);
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return Api()(cuFuncSetAttribute, function, attribute, value);
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache config) {
  return Api()(cuFuncSetCacheConfig, function, config);
}

cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig config) {
  return Api()(cuFuncSetSharedMemConfig, function, config);
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return Api()(cuFuncGetName, name, function);
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  return Api()(cuFuncGetParamInfo, function, index, offset, size);
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute,
                                            int value, int device) {
  return Api()(cuKernelSetAttribute, attribute, value, kernel, device);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared_bytes) {
  return Api()(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function, threads,
               shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags) {
  return Api()(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, function, threads,
               shared_bytes, flags);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, const void* function,
                                                      int blocks, int threads) {
  return Api()(cuOccupancyAvailableDynamicSMemPerBlock, shared_bytes, function, blocks, threads);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* function,
                                                 const cudaLaunchConfig_t* config) {
  return Api()(ask_of_clusters, &cuOccupancyMaxPotentialClusterSize, size, function, config);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* count, const void* function,
                                           const cudaLaunchConfig_t* config) {
  return Api()(ask_of_clusters, &cuOccupancyMaxActiveClusters, count, function, config);
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image,
                                cudaJitOption* jit_options, void** jit_values, unsigned jit_count,
                                cudaLibraryOption* options, void** values, unsigned count) {
  return Api()(cuLibraryLoadData, library, image, jit_options, jit_values, jit_count, options,
               values, count);
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path,
                                    cudaJitOption* jit_options, void** jit_values,
                                    unsigned jit_count, cudaLibraryOption* options, void** values,
                                    unsigned count) {
  return Api()(cuLibraryLoadFromFile, library, path, jit_options, jit_values, jit_count, options,
               values, count);
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) { return Api()(cuLibraryUnload, library); }

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  return Api()(cuLibraryGetKernel, kernel, library, name);
}

cudaError_t cudaLibraryGetGlobal(void** pointer, size_t* size, cudaLibrary_t library,
                                 const char* name) {
  return Api()(cuLibraryGetGlobal, pointer, size, library, name);
}

cudaError_t cudaLibraryGetManaged(void** pointer, size_t* size, cudaLibrary_t library,
                                  const char* name) {
  return Api()(cuLibraryGetManaged, pointer, size, library, name);
}

}  // extern "C"
