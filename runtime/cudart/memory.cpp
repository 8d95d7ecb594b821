#include <array>

#include "cudart/api.hpp"

namespace workbench::cudart {
namespace {

CUresult allocate_box(cudaPitchedPtr* box, cudaExtent extent) {
  size_t rows = 0;
  if (box == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return CUDA_ERROR_OUT_OF_MEMORY;
  *box = {.xsize = extent.width, .ysize = extent.height};
  return cuMemAllocPitch(convert<CUdeviceptr*>(&box->ptr), &box->pitch, extent.width, rows, 4);
}

CUresult get_pointer_attributes(cudaPointerAttributes* attributes, CUdeviceptr address) {
  if (attributes == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *attributes = {};
  unsigned is_managed = 0;
  std::array wanted = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                       CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                       CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, wanted.size()> values = {&attributes->type, &attributes->device,
                                             &attributes->devicePointer, &attributes->hostPointer,
                                             &is_managed};
  const CUresult status =
      cuPointerGetAttributes(wanted.size(), wanted.data(), values.data(), address);
  if (is_managed != 0) attributes->type = cudaMemoryTypeManaged;
  return status;
}

#if CUDART_VERSION < 13000
CUmemLocation location_of(int device) {
  if (device == cudaCpuDeviceId) return {CU_MEM_LOCATION_TYPE_HOST, 0};
  return {CU_MEM_LOCATION_TYPE_DEVICE, device};
}
#endif

}  // namespace
}  // namespace workbench::cudart

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) { return Api()(cuMemAlloc, pointer, size); }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return Api()(cuMemAllocPitch, pointer, pitch, width, height, 4);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* box, cudaExtent extent) {
  return Api()(allocate_box, box, extent);
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
  return Api()(cuMemAllocManaged, pointer, size, flags);
}

cudaError_t cudaFree(void* pointer) { return Api()(cuMemFree, pointer); }

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return Api()(cuMemAllocHost, pointer, size);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  return Api()(cuMemHostAlloc, pointer, size, flags);
}

cudaError_t cudaFreeHost(void* pointer) { return Api()(cuMemFreeHost, pointer); }

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags) {
  return Api()(cuMemHostRegister, pointer, size, flags);
}

cudaError_t cudaHostUnregister(void* pointer) { return Api()(cuMemHostUnregister, pointer); }

cudaError_t cudaHostGetDevicePointer(void** on_device, void* pointer, unsigned flags) {
  return Api()(cuMemHostGetDevicePointer, on_device, pointer, flags);
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return Api()(cuMemHostGetFlags, flags, pointer);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return Api()(cuMemGetInfo, free, total); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return Api()(get_pointer_attributes, attributes, pointer);
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return Api()(runtime::find_symbol, pointer, nullptr, symbol);
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return Api()(runtime::find_symbol, nullptr, size, symbol);
}

cudaError_t V2_BEFORE_13(cudaMemPrefetchAsync)(const void* pointer, size_t size,
                                               cudaMemLocation location, unsigned flags,
                                               cudaStream_t stream) {
  return Api()(cuMemPrefetchAsync_v2, pointer, size, location, flags, stream);
}

cudaError_t V2_BEFORE_13(cudaMemAdvise)(const void* pointer, size_t size, cudaMemoryAdvise advice,
                                        cudaMemLocation location) {
  return Api()(cuMemAdvise_v2, pointer, size, advice, location);
}

#if CUDART_VERSION < 13000
cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, int device,
                                 cudaStream_t stream) {
  return Api()(cuMemPrefetchAsync_v2, pointer, size, location_of(device), 0, stream);
}

cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice, int device) {
  return Api()(cuMemAdvise_v2, pointer, size, advice, location_of(device));
}
#endif

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  return Api()(cuMemAllocAsync, pointer, size, stream);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return Api()(cuMemAllocFromPoolAsync, pointer, size, pool, stream);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return Api()(cuMemFreeAsync, pointer, stream);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return Api()(cuDeviceGetDefaultMemPool, pool, device);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return Api()(cuDeviceGetMemPool, pool, device);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return Api()(cuDeviceSetMemPool, device, pool);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return Api()(cuMemPoolCreate, pool, properties);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) { return Api()(cuMemPoolDestroy, pool); }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t size) {
  return Api()(cuMemPoolTrimTo, pool, size);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return Api()(cuMemPoolGetAttribute, pool, attribute, value);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return Api()(cuMemPoolSetAttribute, pool, attribute, value);
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location) {
  return Api()(cuMemPoolGetAccess, flags, pool, location);
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* accesses,
                                 size_t count) {
  return Api()(cuMemPoolSetAccess, pool, accesses, count);
}

cudaError_t cudaDeviceGraphMemTrim(int device) { return Api()(cuDeviceGraphMemTrim, device); }

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return Api()(cuDeviceGetGraphMemAttribute, device, attribute, value);
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return Api()(cuDeviceSetGraphMemAttribute, device, attribute, value);
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

}  // extern "C"
