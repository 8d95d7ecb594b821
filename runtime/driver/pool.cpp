#include "driver/context.hpp"
#include "driver/memory.hpp"
#include "driver/stream.hpp"

// A pool keeps nothing in reserve, so that the server can tell a use after free. It only counts.
namespace workbench::driver {
namespace {

struct Pool : Object {
  using Handle = CUmemoryPool;
  u64 used_bytes = 0, most_used_bytes = 0, most_reserved_bytes = 0;
  u64 limit_bytes = 0, release_threshold = 0;
  std::array<int, 3> reuse_policies = {1, 1, 1};
};

struct Pools {
  Pool standard, graphs;
  CUmemoryPool chosen = nullptr;
};

Pools& pools() { return lasting<Pools>(); }

Pool& find_pool(CUmemoryPool handle) { return find<Pool>(handle, CUDA_ERROR_INVALID_VALUE); }

Pool& current_pool() {
  return pools().chosen != nullptr ? find_pool(pools().chosen) : pools().standard;
}

void check_location(const CUmemLocation& location) {
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) lack("a location other than the device");
  check_device(location.id);
}

void check_properties(const CUmemPoolProps& properties) {
  require(properties.allocType != CU_MEM_ALLOCATION_TYPE_INVALID);
  if (properties.allocType != CU_MEM_ALLOCATION_TYPE_PINNED) lack("managed memory");
  if (properties.handleTypes != CU_MEM_HANDLE_TYPE_NONE) lack("a handle for other processes");
  check_location(properties.location);
}

Block& allocate_from(Pool& pool, u64 size) {
  require(pool.limit_bytes == 0 || size <= pool.limit_bytes - pool.used_bytes,
          CUDA_ERROR_OUT_OF_MEMORY);
  Block& block = allocate(MemoryKind::device, size);
  block.context = nullptr;
  block.pool = handle_of(pool);
  pool.used_bytes += block.allocation.size;
  pool.most_used_bytes = std::max(pool.most_used_bytes, pool.used_bytes);
  pool.most_reserved_bytes = std::max(pool.most_reserved_bytes, pool.used_bytes);
  return block;
}

u64 allocate_in_stream(Pool& pool, u64 size, CUstream handle) {
  const Stream& stream = find_stream(handle);
  if (size == 0) return 0;
  if (!stream.capture) return allocate_from(pool, size).allocation.address;
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  params.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  params.alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  params.alloc.bytesize = size;
  const Work work = make_work(params);
  submit(handle, work);
  return work.params.alloc.dptr;
}

bool is_reuse_policy(CUmemPool_attribute attribute) {
  return attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES &&
         attribute <= CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
}

u64& byte_count(Pool& pool, CUmemPool_attribute attribute) {
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return pool.release_threshold;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return pool.used_bytes;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return pool.most_reserved_bytes;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return pool.most_used_bytes;
    default: fail(CUDA_ERROR_INVALID_VALUE);
  }
}

u64& graph_byte_count(CUgraphMem_attribute attribute) {
  if (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) return pools().graphs.most_used_bytes;
  if (attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) return pools().graphs.most_reserved_bytes;
  return pools().graphs.used_bytes;
}

void reset_peak(const Pool& pool, u64& peak, void* value) {
  require(&peak != &pool.used_bytes && at(static_cast<u64*>(value)) == 0);
  peak = pool.used_bytes;
}

}  // namespace

Block& allocate_for_graph(const CUmemPoolProps& properties, u64 size) {
  check_properties(properties);
  Block& block = allocate_from(pools().graphs, size);
  block.graph_token = std::make_shared<int>();
  block.is_live = false;
  return block;
}

void return_to_pool(const Block& block) {
  if (Pool* pool = try_find<Pool>(block.pool))
    pool->used_bytes -= std::min(pool->used_bytes, block.allocation.size);
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  return with_context([&] { at(address) = allocate_in_stream(current_pool(), size, stream); });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  return with_context([&] { at(address) = allocate_in_stream(find_pool(pool), size, stream); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return with_context([&] {
    if (address == 0) return;
    if (!find_stream(stream).capture) return release(MemoryKind::device, address);
    CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_MEM_FREE);
    params.free.dptr = address;
    submit(stream, make_work(params));
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(pool) = handle_of(pools().standard);
  });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(pool) = handle_of(current_pool());
  });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return with_device([&] {
    check_device(device);
    pools().chosen = handle_of(find_pool(pool));
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* handle, const CUmemPoolProps* properties) {
  return with_device([&] {
    check_properties(at(properties));
    auto& pool = *new Pool;
    pool.limit_bytes = properties->maxSize;
    at(handle) = handle_of(pool);
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return with_device([&] {
    require(pool != handle_of(pools().standard) && pool != handle_of(pools().graphs));
    if (pools().chosen == pool) pools().chosen = nullptr;
    delete &find_pool(pool);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t) {
  return with_device([&] { find_pool(pool); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return with_device([&] {
    if (is_reuse_policy(attribute))
      at(static_cast<int*>(value)) = find_pool(pool).reuse_policies[attribute - 1];
    else
      at(static_cast<u64*>(value)) = byte_count(find_pool(pool), attribute);
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return with_device([&] {
    Pool& pool = find_pool(handle);
    if (is_reuse_policy(attribute))
      pool.reuse_policies[attribute - 1] = at(static_cast<int*>(value));
    else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
      pool.release_threshold = at(static_cast<u64*>(value));
    else
      reset_peak(pool, byte_count(pool, attribute), value);
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* accesses, size_t count) {
  return with_device([&] {
    find_pool(pool);
    require(accesses != nullptr || count == 0);
    for (const CUmemAccessDesc& access : std::span(accesses, count)) {
      check_location(access.location);
      require(access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, CUDA_ERROR_INVALID_DEVICE);
    }
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return with_device([&] {
    find_pool(pool);
    check_location(at(location));
    at(flags) = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  });
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return with_device([&] { check_device(device); });
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void* value) {
  return with_device([&] {
    check_device(device);
    at(static_cast<u64*>(value)) = graph_byte_count(attribute);
  });
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void* value) {
  return with_device([&] {
    check_device(device);
    reset_peak(pools().graphs, graph_byte_count(attribute), value);
  });
}

}  // extern "C"
