#include <initializer_list>

#include "cudart/params.hpp"

namespace workbench::cudart {
namespace {

Params refusal(cudaError_t error) { return {.status = runtime_error(error)}; }

CUmemorytype memory_type(cudaMemcpyKind kind, cudaMemcpyKind kind_with_this_side_on_host) {
  if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
  return kind == cudaMemcpyHostToHost || kind == kind_with_this_side_on_host ? CU_MEMORYTYPE_HOST
                                                                             : CU_MEMORYTYPE_DEVICE;
}

CopySide side_of(CUmemorytype type, cudaArray_t array, const cudaPitchedPtr& box,
                 const cudaPos& at) {
  return {array != nullptr ? CU_MEMORYTYPE_ARRAY : type,
          address_of(box.ptr),
          box.pitch,
          box.ysize,
          at.x,
          at.y,
          at.z};
}

Params rectangle_params(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                        size_t width, size_t height, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms copy = {
      .srcPtr = {const_cast<void*>(source), source_pitch, width, height},
      .dstPtr = {target, target_pitch, width, height},
      .extent = {width, height, 1},
      .kind = kind};
  return copy_params(&copy);
}

Params peer_params(void* target, int target_device, const void* source, int source_device,
                   size_t size) {
  if (target_device != 0 || source_device != 0) return refusal(cudaErrorInvalidDevice);
  return copy_params(target, source, size, cudaMemcpyDeviceToDevice);
}

Params peer_params(const cudaMemcpy3DPeerParms* peer) {
  if (peer == nullptr) return refusal(cudaErrorInvalidValue);
  if (peer->dstDevice != 0 || peer->srcDevice != 0) return refusal(cudaErrorInvalidDevice);
  const cudaMemcpy3DParms copy = {
      peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
      peer->dstPos,   peer->dstPtr, peer->extent, cudaMemcpyDeviceToDevice};
  return copy_params(&copy);
}

CUresult find_in_symbol(void** pointer, const void* symbol, size_t size, size_t offset) {
  CUdeviceptr start = 0;
  size_t whole = 0;
  if (const CUresult status = runtime::find_symbol(&start, &whole, symbol)) return status;
  *pointer = convert<void*>(start + offset);
  return offset <= whole && size <= whole - offset ? CUDA_SUCCESS
                                                   : runtime::report_overrun(whole, offset, size);
}

CUresult submit(const Params& copy, CUstream stream) {
  if (copy.status != CUDA_SUCCESS) return copy.status;
  return cuMemcpy3DAsync(&copy.params.memcpy.copyParams, stream);
}

CUresult fill_box(const cudaPitchedPtr& box, unsigned char value, const cudaExtent& extent,
                  CUstream stream) {
  if (extent.depth > 1 && extent.height > box.ysize) return CUDA_ERROR_INVALID_VALUE;
  const bool is_whole = extent.height == box.ysize;
  const size_t slices = is_whole ? 1 : extent.depth;
  const size_t rows = is_whole ? extent.height * extent.depth : extent.height;
  for (size_t z = 0; z < slices; ++z)
    if (const CUresult status = cuMemsetD2D8Async(address_of(box.ptr) + z * box.ysize * box.pitch,
                                                  box.pitch, value, extent.width, rows, stream))
      return status;
  return CUDA_SUCCESS;
}

}  // namespace

Params copy_params(const cudaMemcpy3DParms* copy) {
  if (copy == nullptr) return refusal(cudaErrorInvalidValue);
  if (convert<unsigned>(copy->kind) > cudaMemcpyDefault)
    return refusal(cudaErrorInvalidMemcpyDirection);
  const CopySide target = side_of(memory_type(copy->kind, cudaMemcpyDeviceToHost), copy->dstArray,
                                  copy->dstPtr, copy->dstPos);
  const CopySide source = side_of(memory_type(copy->kind, cudaMemcpyHostToDevice), copy->srcArray,
                                  copy->srcPtr, copy->srcPos);
  const auto [width, height, depth] = copy->extent;
  for (const CopySide& side : {target, source})
    if (side.type != CU_MEMORYTYPE_ARRAY && (height > 1 || depth > 1) && width > side.pitch)
      return refusal(cudaErrorInvalidPitchValue);
  return {node_params(make_copy(target, source, width, height, depth))};
}

Params copy_params(void* target, const void* source, size_t size, cudaMemcpyKind kind) {
  return rectangle_params(target, size, source, size, size, 1, kind);
}

Params to_symbol_params(const void* symbol, const void* source, size_t size, size_t offset,
                        cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost)
    return refusal(cudaErrorInvalidMemcpyDirection);
  void* target = nullptr;
  if (const CUresult status = find_in_symbol(&target, symbol, size, offset))
    return {.status = status};
  return copy_params(target, source, size, kind);
}

Params from_symbol_params(void* target, const void* symbol, size_t size, size_t offset,
                          cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice)
    return refusal(cudaErrorInvalidMemcpyDirection);
  void* source = nullptr;
  if (const CUresult status = find_in_symbol(&source, symbol, size, offset))
    return {.status = status};
  return copy_params(target, source, size, kind);
}

cudaMemcpy3DParms runtime_form(const CUDA_MEMCPY3D& copy) {
  const CopySide target = target_of(copy), source = source_of(copy);
  cudaMemcpyKind kind = cudaMemcpyDefault;
  for (const cudaMemcpyKind other : {cudaMemcpyHostToHost, cudaMemcpyHostToDevice,
                                     cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice})
    if (target.type == memory_type(other, cudaMemcpyDeviceToHost) &&
        source.type == memory_type(other, cudaMemcpyHostToDevice))
      kind = other;
  return {
      .srcPos = {source.x, source.y, source.z},
      .srcPtr = {convert<void*>(source.address), source.pitch, copy.WidthInBytes, source.height},
      .dstPos = {target.x, target.y, target.z},
      .dstPtr = {convert<void*>(target.address), target.pitch, copy.WidthInBytes, target.height},
      .extent = {copy.WidthInBytes, copy.Height, copy.Depth},
      .kind = kind};
}

}  // namespace workbench::cudart

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t cudaMemcpy(void* target, const void* source, size_t size, cudaMemcpyKind kind) {
  return Api()(submit, copy_params(target, source, size, kind), nullptr);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return Api()(submit, copy_params(target, source, size, kind), stream);
}

cudaError_t cudaMemcpy2D(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return Api()(submit,
               rectangle_params(target, target_pitch, source, source_pitch, width, height, kind),
               nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source,
                              size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return Api()(submit,
               rectangle_params(target, target_pitch, source, source_pitch, width, height, kind),
               stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return Api()(submit, copy_params(copy), nullptr);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return Api()(submit, copy_params(copy), stream);
}

cudaError_t cudaMemcpyPeer(void* target, int target_device, const void* source, int source_device,
                           size_t size) {
  return Api()(submit, peer_params(target, target_device, source, source_device, size), nullptr);
}

cudaError_t cudaMemcpyPeerAsync(void* target, int target_device, const void* source,
                                int source_device, size_t size, cudaStream_t stream) {
  return Api()(submit, peer_params(target, target_device, source, source_device, size), stream);
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return Api()(submit, peer_params(copy), nullptr);
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  return Api()(submit, peer_params(copy), stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* source, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  return Api()(submit, to_symbol_params(symbol, source, size, offset, kind), nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t size,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return Api()(submit, to_symbol_params(symbol, source, size, offset, kind), stream);
}

cudaError_t cudaMemcpyFromSymbol(void* target, const void* symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  return Api()(submit, from_symbol_params(target, symbol, size, offset, kind), nullptr);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* target, const void* symbol, size_t size, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return Api()(submit, from_symbol_params(target, symbol, size, offset, kind), stream);
}

cudaError_t cudaMemset(void* pointer, int value, size_t size) {
  return Api()(cuMemsetD8Async, pointer, value, size, nullptr);
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t size, cudaStream_t stream) {
  return Api()(cuMemsetD8Async, pointer, value, size, stream);
}

cudaError_t cudaMemset2D(void* pointer, size_t pitch, int value, size_t width, size_t height) {
  return Api()(cuMemsetD2D8Async, pointer, pitch, value, width, height, nullptr);
}

cudaError_t cudaMemset2DAsync(void* pointer, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return Api()(cuMemsetD2D8Async, pointer, pitch, value, width, height, stream);
}

cudaError_t cudaMemset3D(cudaPitchedPtr box, int value, cudaExtent extent) {
  return Api()(fill_box, box, value, extent, nullptr);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr box, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return Api()(fill_box, box, value, extent, stream);
}

}  // extern "C"
