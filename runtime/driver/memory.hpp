#pragma once

#include <map>
#include <memory>

#include "driver/connection.hpp"

namespace workbench::driver {

using exec::MemoryKind;

// What we know of an allocation beyond what the server does.
struct Block {
  exec::Allocation allocation;
  unsigned flags = 0;
  u64 id = 0;
  CUcontext context = nullptr;
  CUmemoryPool pool = nullptr;
  // A graph's memory keeps its address from launch to launch. So it stays allocated while any node
  // shares this token, and allocating and freeing it only set the flag.
  std::shared_ptr<int> graph_token;
  bool is_live = true;
};

using Blocks = std::map<u64, Block>;

Blocks& registered_blocks();
Block* block_at(u64 address);
std::optional<exec::Allocation> describe(u64 address);

Block& allocate(MemoryKind kind, u64 size, unsigned flags = 0, u64 registered_address = 0);
// Lists it, and lets the host touch it if its kind allows.
Block& adopt(const exec::Allocation& allocation);
void release(MemoryKind kind, u64 address);
void release_memory_of(CUcontext context);
void release_unused_graph_memory();
// After the server has freed it all.
void forget_memory();

Block& allocate_for_graph(const CUmemPoolProps& properties, u64 size);
void return_to_pool(const Block& block);

// These fail for what no GPU would start. The server checks the bounds later.
void check_copy(const CUDA_MEMCPY3D& copy);
void check_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill);
void run_copy(const CUDA_MEMCPY3D& copy);
void run_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill);
void upload(const exec::Call& call, u64 target, const void* source, u64 size);
void download(const exec::Call& call, void* target, u64 source, u64 size);

}  // namespace workbench::driver
