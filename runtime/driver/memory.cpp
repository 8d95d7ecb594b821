#include "driver/memory.hpp"

#include "driver/context.hpp"
#include "driver/stream.hpp"

namespace workbench::driver {
namespace {

struct Memory {
  Blocks arena, registered;
  u64 last_id = 0;
};

Blocks& blocks_for(u64 address) {
  return is_in_arena(address) ? lasting<Memory>().arena : lasting<Memory>().registered;
}

bool is_mapped(MemoryKind kind) {
  return kind == MemoryKind::managed || kind == MemoryKind::pinned;
}

void forget(u64 address) {
  const auto entry = blocks_for(address).extract(address);
  if (entry.empty()) return;
  const Block& block = entry.mapped();
  if (is_mapped(block.allocation.kind)) unmap_from_host(address, block.allocation.size);
  return_to_pool(block);
}

std::vector<Block> blocks_where(const auto& condition) {
  std::vector<Block> chosen;
  for (const Blocks* blocks : {&lasting<Memory>().arena, &lasting<Memory>().registered})
    for (const auto& [address, block] : *blocks)
      if (condition(block)) chosen.push_back(block);
  return chosen;
}

void release_at_server(MemoryKind kind, u64 address) {
  ask(Request::release, call_site(), kind, address);
  forget(address);
}

u64 allocate_now(MemoryKind kind, u64 size, unsigned flags = 0) {
  forbid_strict_capture();
  if (size == 0 && (caller().is_runtime || kind == MemoryKind::pinned)) return 0;
  return allocate(kind, size, flags).allocation.address;
}

void release_now(MemoryKind kind, u64 address) {
  if (address == 0) return;
  forbid_strict_capture();
  release(kind, address);
}

Block& host_block_at(const void* pointer) {
  Block& block = at(block_at(reinterpret_cast<u64>(pointer)));
  require(block.allocation.kind != MemoryKind::device);
  return block;
}

void check_managed(u64 address, u64 size, const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) check_device(location.id);
  const exec::Allocation& found = at(block_at(address)).allocation;
  require(found.kind == MemoryKind::managed && size <= found.address + found.size - address);
}

template <typename T>
void put(void* target, T value) {
  at(static_cast<T*>(target)) = value;
}

// Memory that CUDA does not know has zeros for attributes.
void get_pointer_attribute(void* value, CUpointer_attribute attribute, u64 address,
                           const std::optional<exec::Allocation>& found) {
  const exec::Allocation allocation = found.value_or(exec::Allocation{});
  const Block none;
  Block* block = block_at(address);
  const Block& details = block != nullptr ? *block : none;
  const MemoryKind kind = allocation.kind;
  const bool is_host = kind == MemoryKind::pinned || kind == MemoryKind::registered;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return put<void*>(value, details.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return put<u32>(value, !found ? 0 : is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put<u64>(value, found ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put<u64>(value, found && kind == MemoryKind::device ? 0 : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return put<u64>(value, details.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return put<u32>(value, kind == MemoryKind::managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put<int>(value, found ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return put<u64>(value, allocation.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return put<u64>(value, allocation.size);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return put<void*>(value, details.pool);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_MAPPED: return put<u32>(value, found.has_value());
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE: return put<u32>(value, 0);
    default: lack(("attribute " + std::to_string(attribute)).c_str());
  }
}

}  // namespace

Blocks& registered_blocks() { return lasting<Memory>().registered; }

Block* block_at(u64 address) {
  Blocks& blocks = blocks_for(address);
  const auto next = blocks.upper_bound(address);
  if (next == blocks.begin()) return nullptr;
  auto& [start, block] = *std::prev(next);
  return address - start < block.allocation.size ? &block : nullptr;
}

std::optional<exec::Allocation> describe(u64 address) {
  if (const Block* block = block_at(address)) return block->allocation;
  if (!is_in_arena(address)) return std::nullopt;
  return ask(Request::describe, address).take<std::optional<exec::Allocation>>();
}

Block& adopt(const exec::Allocation& allocation) {
  if (is_mapped(allocation.kind)) map_to_host(allocation);
  return blocks_for(allocation.address)[allocation.address] = {.allocation = allocation,
                                                               .id = ++lasting<Memory>().last_id};
}

Block& allocate(MemoryKind kind, u64 size, unsigned flags, u64 registered_address) {
  require(size > 0);
  Block& block = adopt(
      ask(Request::allocate, call_site(), kind, size, registered_address).take<exec::Allocation>());
  block.flags = flags;
  block.context = current_context();
  return block;
}

void release(MemoryKind kind, u64 address) {
  Block* block = block_at(address);
  if (block == nullptr || !block->graph_token) return release_at_server(kind, address);
  require(kind == MemoryKind::device && block->allocation.address == address && block->is_live);
  block->is_live = false;
  release_unused_graph_memory();
}

void release_memory_of(CUcontext context) {
  if (runtime::sticky_error() != CUDA_SUCCESS) return;
  for (const Block& block : blocks_where([&](const Block& b) { return b.context == context; }))
    release_at_server(block.allocation.kind, block.allocation.address);
}

void release_unused_graph_memory() {
  if (runtime::sticky_error() != CUDA_SUCCESS) return;
  for (const Block& block :
       blocks_where([](const Block& b) { return !b.is_live && b.graph_token.use_count() == 1; }))
    release_at_server(block.allocation.kind, block.allocation.address);
}

void forget_memory() {
  for (const Block& block : blocks_where([](const Block&) { return true; }))
    forget(block.allocation.address);
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return with_context([&] {
    set_if_wanted(free, ask(Request::usage).take<u64>());
    set_if_wanted(total, welcome().memory_bytes);
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return with_context([&] { at(address) = allocate_now(MemoryKind::device, size); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned element_bytes) {
  return with_context([&] {
    require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
    at(pitch) = (width + 511) / 512 * 512;
    u64 size = 0;
    require(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size),
            CUDA_ERROR_OUT_OF_MEMORY);
    at(address) = allocate_now(MemoryKind::device, size);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  return with_context([&] {
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    at(address) = allocate_now(MemoryKind::managed, size);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return with_context([&] { release_now(MemoryKind::device, address); });
}

CUresult cuMemAllocHost(void** pointer, size_t size) {
  return with_context(
      [&] { at(pointer) = reinterpret_cast<void*>(allocate_now(MemoryKind::pinned, size)); });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return with_context([&] {
    require(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    at(pointer) = reinterpret_cast<void*>(allocate_now(MemoryKind::pinned, size, flags));
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return with_context([&] { release_now(MemoryKind::pinned, reinterpret_cast<u64>(pointer)); });
}

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned flags) {
  return with_context([&] {
    const auto address = reinterpret_cast<u64>(pointer);
    require(address != 0 && !is_in_arena(address) && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    if ((flags & CU_MEMHOSTREGISTER_IOMEMORY) != 0) lack("I/O memory");
    allocate(MemoryKind::registered, size, flags, address);
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return with_context([&] {
    require(pointer != nullptr);
    release(MemoryKind::registered, reinterpret_cast<u64>(pointer));
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return with_context([&] {
    require(flags == 0);
    host_block_at(pointer);
    at(address) = reinterpret_cast<u64>(pointer);
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return with_context(
      [&] { at(flags) = host_block_at(pointer).flags | CU_MEMHOSTALLOC_DEVICEMAP; });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  return with_context([&] {
    const auto found = describe(address);
    require(found.has_value(), CUDA_ERROR_NOT_FOUND);
    set_if_wanted(start, found->address);
    set_if_wanted(size, found->size);
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return with_device([&] {
    const auto found = describe(address);
    require(found.has_value());
    require(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || found->kind != MemoryKind::device);
    get_pointer_attribute(value, attribute, address, found);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return with_device([&] {
    require(attributes != nullptr && values != nullptr);
    const auto found = describe(address);
    for (unsigned i = 0; i < count; ++i)
      get_pointer_attribute(values[i], attributes[i], address, found);
  });
}

CUresult cuPointerSetAttribute(const void*, CUpointer_attribute attribute, CUdeviceptr address) {
  return with_device(
      [&] { require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && describe(address)); });
}

// Managed memory never moves, so these hints are only checked.

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUmemLocation location,
                            unsigned flags, CUstream stream) {
  return with_context([&] {
    find_stream(stream);
    require(flags == 0);
    check_managed(address, size, location);
  });
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice,
                     CUmemLocation location) {
  return with_context([&] {
    const bool has_location =
        advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;
    check_managed(address, size, has_location ? location : CUmemLocation{});
  });
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned) {
  return with_context([&] {
    find_stream(stream);
    check_managed(address, size, {});
  });
}

}  // extern "C"
