#include "driver/memory.hpp"
#include "driver/stream.hpp"

namespace workbench::driver {
namespace {

using Fill = CUDA_MEMSET_NODE_PARAMS_v2;

bool is_empty(const CUDA_MEMCPY3D& copy) {
  return copy.WidthInBytes == 0 || copy.Height == 0 || copy.Depth == 0;
}

void check_side(const CopySide& side, const CUDA_MEMCPY3D& copy) {
  if (side.type == CU_MEMORYTYPE_ARRAY) lack("a CUDA array");
  if (is_empty(copy)) return;
  require(side.address != 0);
  require((copy.Height == 1 && copy.Depth == 1) || side.x + copy.WidthInBytes <= side.pitch);
  require(copy.Depth == 1 || side.y + copy.Height <= side.height);
  // NVIDIA's driver also takes device memory where the host's is named, but not the reverse.
  if (side.type == CU_MEMORYTYPE_DEVICE)
    require(block_at(side.address) != nullptr || is_in_arena(side.address));
  else
    require(side.type == CU_MEMORYTYPE_HOST || side.type == CU_MEMORYTYPE_UNIFIED);
}

u64 row_address(const CopySide& side, u64 y, u64 z) {
  return side.address + ((side.z + z) * side.height + side.y + y) * side.pitch + side.x;
}

void copy_row(const exec::Call& call, u64 target, u64 source, u64 size) {
  if (is_in_arena(target) && is_in_arena(source))
    ask(Request::copy, call, target, source, size);
  else if (is_in_arena(target))
    upload(call, target, reinterpret_cast<const void*>(source), size);
  else if (is_in_arena(source))
    download(call, reinterpret_cast<void*>(target), source, size);
  else
    std::memmove(reinterpret_cast<void*>(target), reinterpret_cast<const void*>(source), size);
}

void fill_row(const exec::Call& call, const Fill& fill, u64 address, u64 count) {
  const Block* block = is_in_arena(address) ? nullptr : block_at(address);
  const u32 bytes = fill.elementSize;
  if (block == nullptr ||
      count > (block->allocation.address + block->allocation.size - address) / bytes) {
    ask(Request::fill, call, address, count, bytes, u32{fill.value});
    return;
  }
  for (u64 i = 0; i < count; ++i)
    std::memcpy(reinterpret_cast<void*>(address + i * bytes), &fill.value, bytes);
}

void submit_copy(const CUDA_MEMCPY3D& copy, CUstream stream) {
  submit(stream, make_work(node_params(copy)));
}

template <typename Copy>
void submit_box(const Copy* given, CUstream stream) {
  const Copy& copy = at(given);
  size_t depth = 1;
  if constexpr (requires { copy.Depth; }) depth = copy.Depth;
  submit_copy(make_copy(target_of(copy), source_of(copy), copy.WidthInBytes, copy.Height, depth),
              stream);
}

void submit_row(const CopySide& target, const CopySide& source, size_t size, CUstream stream) {
  submit_copy(make_copy(target, source, size), stream);
}

CopySide on_host(const void* pointer) { return {CU_MEMORYTYPE_HOST, address_of(pointer)}; }
CopySide on_device(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
CopySide anywhere(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }

template <typename Element>
void submit_fill(CUdeviceptr address, size_t pitch, Element value, size_t width, size_t height,
                 CUstream stream) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEMSET);
  params.memset = {address, pitch, value, sizeof value, width, height};
  submit(stream, make_work(params));
}

}  // namespace

void upload(const exec::Call& call, u64 target, const void* source, u64 size) {
  for (u64 offset = 0; offset < size; offset += exec::staging_bytes) {
    const u64 count = std::min(size - offset, exec::staging_bytes);
    std::memcpy(staging_area(), static_cast<const u8*>(source) + offset, count);
    ask(Request::upload, call, exec::Piece{target, size, offset, count});
  }
}

void download(const exec::Call& call, void* target, u64 source, u64 size) {
  for (u64 offset = 0; offset < size; offset += exec::staging_bytes) {
    const u64 count = std::min(size - offset, exec::staging_bytes);
    ask(Request::download, call, exec::Piece{source, size, offset, count});
    std::memcpy(static_cast<u8*>(target) + offset, staging_area(), count);
  }
}

void check_copy(const CUDA_MEMCPY3D& copy) {
  check_side(target_of(copy), copy);
  check_side(source_of(copy), copy);
}

void run_copy(const CUDA_MEMCPY3D& copy) {
  if (is_empty(copy)) return;
  const CopySide target = target_of(copy), source = source_of(copy);
  u64 width = copy.WidthInBytes, height = copy.Height, depth = copy.Depth;
  if (target.pitch == width && source.pitch == width) {
    if (target.height == height && source.height == height) height *= std::exchange(depth, 1);
    width *= std::exchange(height, 1);
  }
  const exec::Call call = call_site();
  for (u64 z = 0; z < depth; ++z)
    for (u64 y = 0; y < height; ++y)
      copy_row(call, row_address(target, y, z), row_address(source, y, z), width);
}

void check_fill(const Fill& fill) {
  require(fill.elementSize == 1 || fill.elementSize == 2 || fill.elementSize == 4);
  require(fill.dst % fill.elementSize == 0);
  require(fill.height <= 1 ||
          (fill.pitch % fill.elementSize == 0 && fill.width <= fill.pitch / fill.elementSize));
}

void run_fill(const Fill& fill) {
  if (fill.width == 0 || fill.height == 0) return;
  const exec::Call call = call_site();
  if (fill.pitch == fill.width * fill.elementSize)
    return fill_row(call, fill, fill.dst, fill.width * fill.height);
  for (u64 y = 0; y < fill.height; ++y) fill_row(call, fill, fill.dst + y * fill.pitch, fill.width);
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t size) {
  return with_context([&] { submit_row(anywhere(target), anywhere(source), size, nullptr); });
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return with_context([&] { submit_row(anywhere(target), anywhere(source), size, stream); });
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
  return with_context([&] { submit_row(on_device(target), on_host(source), size, nullptr); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  return with_context([&] { submit_row(on_device(target), on_host(source), size, stream); });
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t size) {
  return with_context([&] { submit_row(on_host(target), on_device(source), size, nullptr); });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  return with_context([&] { submit_row(on_host(target), on_device(source), size, stream); });
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t size) {
  return with_context([&] { submit_row(on_device(target), on_device(source), size, nullptr); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return with_context([&] { submit_row(on_device(target), on_device(source), size, stream); });
}

CUresult cuMemcpyPeer(CUdeviceptr target, CUcontext, CUdeviceptr source, CUcontext, size_t size) {
  return with_context([&] { submit_row(on_device(target), on_device(source), size, nullptr); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext, CUdeviceptr source, CUcontext,
                           size_t size, CUstream stream) {
  return with_context([&] { submit_row(on_device(target), on_device(source), size, stream); });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  return with_context([&] { submit_box(copy, nullptr); });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return with_context([&] { submit_box(copy, stream); });
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) {
  return with_context([&] { submit_box(copy, nullptr); });
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  return with_context([&] { submit_box(copy, nullptr); });
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return with_context([&] { submit_box(copy, stream); });
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) {
  return with_context([&] { submit_box(copy, nullptr); });
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  return with_context([&] { submit_box(copy, stream); });
}

CUresult cuMemsetD8(CUdeviceptr address, u8 value, size_t count) {
  return with_context([&] { submit_fill(address, 0, value, count, 1, nullptr); });
}

CUresult cuMemsetD8Async(CUdeviceptr address, u8 value, size_t count, CUstream stream) {
  return with_context([&] { submit_fill(address, 0, value, count, 1, stream); });
}

CUresult cuMemsetD16(CUdeviceptr address, u16 value, size_t count) {
  return with_context([&] { submit_fill(address, 0, value, count, 1, nullptr); });
}

CUresult cuMemsetD16Async(CUdeviceptr address, u16 value, size_t count, CUstream stream) {
  return with_context([&] { submit_fill(address, 0, value, count, 1, stream); });
}

CUresult cuMemsetD32(CUdeviceptr address, u32 value, size_t count) {
  return with_context([&] { submit_fill(address, 0, value, count, 1, nullptr); });
}

CUresult cuMemsetD32Async(CUdeviceptr address, u32 value, size_t count, CUstream stream) {
  return with_context([&] { submit_fill(address, 0, value, count, 1, stream); });
}

CUresult cuMemsetD2D8(CUdeviceptr address, size_t pitch, u8 value, size_t width, size_t height) {
  return with_context([&] { submit_fill(address, pitch, value, width, height, nullptr); });
}

CUresult cuMemsetD2D8Async(CUdeviceptr address, size_t pitch, u8 value, size_t width, size_t height,
                           CUstream stream) {
  return with_context([&] { submit_fill(address, pitch, value, width, height, stream); });
}

CUresult cuMemsetD2D16(CUdeviceptr address, size_t pitch, u16 value, size_t width, size_t height) {
  return with_context([&] { submit_fill(address, pitch, value, width, height, nullptr); });
}

CUresult cuMemsetD2D16Async(CUdeviceptr address, size_t pitch, u16 value, size_t width,
                            size_t height, CUstream stream) {
  return with_context([&] { submit_fill(address, pitch, value, width, height, stream); });
}

CUresult cuMemsetD2D32(CUdeviceptr address, size_t pitch, u32 value, size_t width, size_t height) {
  return with_context([&] { submit_fill(address, pitch, value, width, height, nullptr); });
}

CUresult cuMemsetD2D32Async(CUdeviceptr address, size_t pitch, u32 value, size_t width,
                            size_t height, CUstream stream) {
  return with_context([&] { submit_fill(address, pitch, value, width, height, stream); });
}

}  // extern "C"
