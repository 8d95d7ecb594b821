#pragma once

#include "driver/entry.hpp"
#include "exec/protocol.hpp"

// The socket to the workbench that emulates the GPU, and the memory that is shared with it.
namespace workbench::driver {

using exec::Request;

// Does its work once. If that failed, or the process has forked since, so does each later call.
void connect();
bool has_tried_to_connect();
const exec::Welcome& welcome();

// Returns the reply's values, or fails with its error.
MessageReader exchange(const Bytes& request);

template <typename... Values>
MessageReader ask(Request request, const Values&... values) {
  return exchange(pack(request, values...));
}

// As the program's source has it: "cuMemAlloc" for cuMemAlloc_v2.
std::string call_name();
// Walks the stack, which takes some microseconds.
exec::Call call_site();

// For a file that needs NVIDIA's own driver.
[[noreturn]] void exit_for_closed_code(const std::string& path);

inline bool is_in_arena(u64 address) { return address - exec::arena_start < exec::arena_bytes; }
u8* staging_area();
void map_to_host(const exec::Allocation& allocation);
void unmap_from_host(u64 address, u64 size);

}  // namespace workbench::driver
