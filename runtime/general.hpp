#pragma once

#include <cuda.h>

// Both APIs put every copy, and every node of a graph, in the driver's most general form.
namespace workbench {

struct CopySide {
  CUmemorytype type;
  CUdeviceptr address;
  size_t pitch = 0, height = 0;
  size_t x = 0, y = 0, z = 0;
};

inline CUDA_MEMCPY3D make_copy(const CopySide& target, const CopySide& source, size_t width,
                               size_t height = 1, size_t depth = 1) {
  return {.srcXInBytes = source.x,
          .srcY = source.y,
          .srcZ = source.z,
          .srcMemoryType = source.type,
          .srcHost = reinterpret_cast<const void*>(source.address),
          .srcDevice = source.address,
          .srcPitch = source.pitch,
          .srcHeight = source.height,
          .dstXInBytes = target.x,
          .dstY = target.y,
          .dstZ = target.z,
          .dstMemoryType = target.type,
          .dstHost = reinterpret_cast<void*>(target.address),
          .dstDevice = target.address,
          .dstPitch = target.pitch,
          .dstHeight = target.height,
          .WidthInBytes = width,
          .Height = height,
          .Depth = depth};
}

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// These two take any of the driver's structs that describe a copy.
template <typename Copy>
CopySide source_of(const Copy& copy) {
  CopySide side = {.type = copy.srcMemoryType,
                   .address = copy.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(copy.srcHost)
                                                                       : copy.srcDevice,
                   .pitch = copy.srcPitch,
                   .x = copy.srcXInBytes,
                   .y = copy.srcY};
  if constexpr (requires { copy.Depth; }) {
    side.height = copy.srcHeight;
    side.z = copy.srcZ;
  }
  return side;
}

template <typename Copy>
CopySide target_of(const Copy& copy) {
  CopySide side = {.type = copy.dstMemoryType,
                   .address = copy.dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(copy.dstHost)
                                                                       : copy.dstDevice,
                   .pitch = copy.dstPitch,
                   .x = copy.dstXInBytes,
                   .y = copy.dstY};
  if constexpr (requires { copy.Depth; }) {
    side.height = copy.dstHeight;
    side.z = copy.dstZ;
  }
  return side;
}

inline CUgraphNodeParams node_params(CUgraphNodeType type) {
  CUgraphNodeParams params = {};
  params.type = type;
  return params;
}

inline CUgraphNodeParams node_params(const CUDA_MEMCPY3D& copy) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEMCPY);
  params.memcpy.copyParams = copy;
  return params;
}

inline CUgraphNodeParams node_params(CUgraphNodeType type, CUevent event) {
  CUgraphNodeParams params = node_params(type);
  (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ? params.eventWait.event : params.eventRecord.event) =
      event;
  return params;
}

}  // namespace workbench
