#include "cudart/api.hpp"

namespace workbench::cudart {
namespace {

int device_attribute(cudaDeviceAttr which) {
  int value = 0;
  cuDeviceGetAttribute(&value, convert<CUdevice_attribute>(which), 0);
  return value;
}

// The fields that are left out stay zero, as their attributes are.
CUresult get_properties(cudaDeviceProp* properties, int ordinal) {
  if (properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
  cudaDeviceProp device = {};
  if (const CUresult status = cuDeviceGetName(device.name, sizeof device.name, ordinal))
    return status;
  cuDeviceGetUuid_v2(&device.uuid, ordinal);
  cuDeviceTotalMem(&device.totalGlobalMem, ordinal);
  device.sharedMemPerBlock = device_attribute(cudaDevAttrMaxSharedMemoryPerBlock);
  device.regsPerBlock = device_attribute(cudaDevAttrMaxRegistersPerBlock);
  device.warpSize = device_attribute(cudaDevAttrWarpSize);
  device.memPitch = device_attribute(cudaDevAttrMaxPitch);
  device.maxThreadsPerBlock = device_attribute(cudaDevAttrMaxThreadsPerBlock);
  device.maxThreadsDim[0] = device_attribute(cudaDevAttrMaxBlockDimX);
  device.maxThreadsDim[1] = device_attribute(cudaDevAttrMaxBlockDimY);
  device.maxThreadsDim[2] = device_attribute(cudaDevAttrMaxBlockDimZ);
  device.maxGridSize[0] = device_attribute(cudaDevAttrMaxGridDimX);
  device.maxGridSize[1] = device_attribute(cudaDevAttrMaxGridDimY);
  device.maxGridSize[2] = device_attribute(cudaDevAttrMaxGridDimZ);
  device.totalConstMem = device_attribute(cudaDevAttrTotalConstantMemory);
  device.major = device_attribute(cudaDevAttrComputeCapabilityMajor);
  device.minor = device_attribute(cudaDevAttrComputeCapabilityMinor);
  device.textureAlignment = device_attribute(cudaDevAttrTextureAlignment);
  device.texturePitchAlignment = device_attribute(cudaDevAttrTexturePitchAlignment);
  device.surfaceAlignment = device_attribute(cudaDevAttrSurfaceAlignment);
  device.multiProcessorCount = device_attribute(cudaDevAttrMultiProcessorCount);
  device.canMapHostMemory = device_attribute(cudaDevAttrCanMapHostMemory);
  device.concurrentKernels = device_attribute(cudaDevAttrConcurrentKernels);
  device.asyncEngineCount = device_attribute(cudaDevAttrAsyncEngineCount);
  device.unifiedAddressing = device_attribute(cudaDevAttrUnifiedAddressing);
  device.memoryBusWidth = device_attribute(cudaDevAttrGlobalMemoryBusWidth);
  device.l2CacheSize = device_attribute(cudaDevAttrL2CacheSize);
  device.persistingL2CacheMaxSize = device_attribute(cudaDevAttrMaxPersistingL2CacheSize);
  device.maxThreadsPerMultiProcessor = device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  device.streamPrioritiesSupported = device_attribute(cudaDevAttrStreamPrioritiesSupported);
  device.globalL1CacheSupported = device_attribute(cudaDevAttrGlobalL1CacheSupported);
  device.localL1CacheSupported = device_attribute(cudaDevAttrLocalL1CacheSupported);
  device.sharedMemPerMultiprocessor = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  device.regsPerMultiprocessor = device_attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
  device.managedMemory = device_attribute(cudaDevAttrManagedMemory);
  device.concurrentManagedAccess = device_attribute(cudaDevAttrConcurrentManagedAccess);
  device.computePreemptionSupported = device_attribute(cudaDevAttrComputePreemptionSupported);
  device.canUseHostPointerForRegisteredMem =
      device_attribute(cudaDevAttrCanUseHostPointerForRegisteredMem);
  device.cooperativeLaunch = device_attribute(cudaDevAttrCooperativeLaunch);
  device.sharedMemPerBlockOptin = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  device.maxBlocksPerMultiProcessor = device_attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
  device.accessPolicyMaxWindowSize = device_attribute(cudaDevAttrMaxAccessPolicyWindowSize);
  device.reservedSharedMemPerBlock = device_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  device.hostRegisterSupported = device_attribute(cudaDevAttrHostRegisterSupported);
  device.hostRegisterReadOnlySupported = device_attribute(cudaDevAttrHostRegisterReadOnlySupported);
  device.memoryPoolsSupported = device_attribute(cudaDevAttrMemoryPoolsSupported);
  device.clusterLaunch = device_attribute(cudaDevAttrClusterLaunch);
#if CUDART_VERSION >= 13000
  device.deviceNumaId = device_attribute(cudaDevAttrNumaId);
  device.hostNumaId = device_attribute(cudaDevAttrHostNumaId);
#else
  device.clockRate = device_attribute(cudaDevAttrClockRate);
  device.memoryClockRate = device_attribute(cudaDevAttrMemoryClockRate);
  device.deviceOverlap = device_attribute(cudaDevAttrGpuOverlap);
  device.singleToDoublePrecisionPerfRatio =
      device_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
#endif
  *properties = device;
  return CUDA_SUCCESS;
}

CUresult check_device(int ordinal) {
  CUdevice device = 0;
  return cuDeviceGet(&device, ordinal);
}

CUresult set_device(int ordinal) {
  if (const CUresult status = check_device(ordinal)) return status;
  return runtime::use_primary_context();
}

CUresult init_device(int ordinal, unsigned device_flags, unsigned flags) {
  if (flags != cudaInitDeviceFlagsAreValid) return check_device(ordinal);
  return cuDevicePrimaryCtxSetFlags(ordinal, device_flags);
}

CUresult set_valid_devices(const int* ordinals, int count) {
  if (count < 0 || count > 1 || (count == 1 && ordinals == nullptr))
    return CUDA_ERROR_INVALID_VALUE;
  return check_device(count == 1 ? ordinals[0] : 0);
}

CUresult get_flags(unsigned* flags) {
  int is_active = 0;
  if (const CUresult status = cuDevicePrimaryCtxGetState(0, flags, &is_active)) return status;
  *flags |= cudaDeviceMapHost;
  return CUDA_SUCCESS;
}

CUresult get_version(int* version) {
  if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *version = CUDART_VERSION;
  return CUDA_SUCCESS;
}

// No device is its own peer.
CUresult find_peer(int) { return CUDA_ERROR_INVALID_DEVICE; }

}  // namespace
}  // namespace workbench::cudart

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) { return Api()(cuDeviceGetCount, count); }

cudaError_t cudaGetDevice(int* device) { return Api()(cuDeviceGet, device, 0); }

cudaError_t cudaSetDevice(int device) { return Api()(set_device, device); }

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) {
  return Api()(cuDeviceGet, device, 0);
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  return Api()(init_device, device, device_flags, flags);
}

cudaError_t cudaSetValidDevices(int* devices, int count) {
  return Api()(set_valid_devices, devices, count);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return Api()(get_properties, properties, device);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  return Api()(cuDeviceGetAttribute, value, which, device);
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int size, int device) {
  return Api()(cuDeviceGetPCIBusId, id, size, device);
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* id) {
  return Api()(cuDeviceGetByPCIBusId, device, id);
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return Api()(cuDevicePrimaryCtxSetFlags, 0, flags);
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) { return Api()(get_flags, flags); }

cudaError_t cudaDeviceSynchronize() { return Api()(cuCtxSynchronize); }

cudaError_t cudaDeviceReset() { return Api()(cuDevicePrimaryCtxReset, 0); }

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return Api()(cuCtxSetLimit, limit, value);
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return Api()(cuCtxGetLimit, value, limit);
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return Api()(cuCtxSetCacheConfig, config);
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config) {
  return Api()(cuCtxGetCacheConfig, config);
}

cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return Api()(cuCtxSetSharedMemConfig, config);
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return Api()(cuCtxGetSharedMemConfig, config);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return Api()(cuCtxGetStreamPriorityRange, least, greatest);
}

cudaError_t cudaCtxResetPersistingL2Cache() { return Api()(cuCtxResetPersistingL2Cache); }

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return Api()(cuDeviceCanAccessPeer, can_access, device, peer);
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr which, int source, int target) {
  return Api()(cuDeviceGetP2PAttribute, value, which, source, target);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) { return Api()(find_peer, peer); }

cudaError_t cudaDeviceDisablePeerAccess(int peer) { return Api()(find_peer, peer); }

cudaError_t cudaDriverGetVersion(int* version) { return Api()(cuDriverGetVersion, version); }

cudaError_t cudaRuntimeGetVersion(int* version) { return Api()(get_version, version); }

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* outcome) {
  return Api()(cuGetProcAddress, name, function, CUDART_VERSION, flags, outcome);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* outcome) {
  return Api()(cuGetProcAddress, name, function, version, flags, outcome);
}

// Their header comes in a package of its own.
CUresult cuProfilerStart();
CUresult cuProfilerStop();
cudaError_t cudaProfilerStart();
cudaError_t cudaProfilerStop();

cudaError_t cudaProfilerStart() { return Api()(cuProfilerStart); }

cudaError_t cudaProfilerStop() { return Api()(cuProfilerStop); }

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize() { return Api()(cuCtxSynchronize); }

cudaError_t cudaThreadExit() { return Api()(cuDevicePrimaryCtxReset, 0); }

cudaError_t cudaThreadSetLimit(cudaLimit limit, size_t value) {
  return Api()(cuCtxSetLimit, limit, value);
}

cudaError_t cudaThreadGetLimit(size_t* value, cudaLimit limit) {
  return Api()(cuCtxGetLimit, value, limit);
}

cudaError_t cudaThreadSetCacheConfig(cudaFuncCache config) {
  return Api()(cuCtxSetCacheConfig, config);
}

cudaError_t cudaThreadGetCacheConfig(cudaFuncCache* config) {
  return Api()(cuCtxGetCacheConfig, config);
}
#endif

}  // extern "C"
