#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/message.hpp"

// What passes between our libcuda, in the user's process, and the workbench that emulates its GPU.
// A message is a u64 length and that many bytes. Each request gets one reply: a `ReplyHead`, and
// then, if that has no error, the values that stand after its arrow below.
namespace workbench::exec {

// Holds the path of the Unix socket. A process connects once, when it first needs the device.
inline constexpr const char* socket_variable = "WORKBENCH_EXEC_SOCKET";

// Every allocation lies in this range, which the process must keep from any other use.
inline constexpr u64 arena_start = 0x2000'0000'0000, arena_bytes = 0x2000'0000'0000;
// The start of the memory file, through which copies pass a piece at a time.
inline constexpr u64 staging_bytes = 4 << 20;

enum class Request : u8 {
  // The program's name, and the first fatbin that it registered or nothing -> Welcome
  hello,
  allocate,    // Call, MemoryKind, u64 size, u64 address of `registered` memory or 0 -> Allocation
  release,     // Call, MemoryKind, u64 address. Either `device` or `managed` frees both kinds
  describe,    // u64 address -> std::optional<Allocation>: the live one that holds it
  usage,       // -> u64 free bytes
  upload,      // Call, Piece. The piece is in the staging area
  download,    // Call, Piece. The piece is then in the staging area
  copy,        // Call, u64 target, u64 source, u64 size: both in the arena
  fill,        // Call, u64 address, u64 count, u32 element bytes (1, 2 or 4), u32 value
  overrun,     // Call, Piece: a copy that goes past the end of the variable that this describes
  load,        // Bytes of a fatbin, a cubin or PTX -> u32 module
  function,    // u32 module, std::string mangled name -> Function
  variable,    // u32 module, std::string name -> Allocation
  launch,      // Launch, Bytes of packed parameters. A fault is no error here, but a sticky one
  refused,     // u32 function, u32 error: a launch that did not get as far as that
  error_seen,  // The program has learned that its latest refused launch was refused
  lacks,       // std::string: a call that we lack, or the part of one. The error is then sticky
  closed,      // std::string: the path of a file that needs NVIDIA's own driver
  reset,       // Call. Frees all memory and modules, and clears the sticky error
};

// The numbers are CUDA's, on which its runtime and its driver agree.
enum class Status : u32 {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_configuration = 9,  // the driver calls this an invalid value
  invalid_image = 200,
  no_binary_for_gpu = 209,
  invalid_ptx = 218,
  not_found = 500,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  assertion_failed = 710,
  already_registered = 712,
  not_registered = 713,
  illegal_instruction = 715,
  misaligned_address = 716,
  launch_failed = 719,
  cooperative_launch_too_large = 720,
  not_supported = 801,
  invalid_cluster_size = 912,
};

struct ReplyHead {
  Status error = Status::success;
  // Once it is set, all requests but `reset`, `describe` and `closed` fail with it.
  Status sticky = Status::success;
  std::string printed;  // by kernels, for the program's standard output
};

struct Welcome {
  std::string memory_file;  // a path to open and map: the staging area, and what the host may touch
  u32 sm = 0;               // 90 for sm_90
  u32 multiprocessors = 0;
  u32 shared_bytes = 0;  // of a multiprocessor; a block may have 1024 fewer
  u64 memory_bytes = 0;
};

// Where the program asked for something, for findings.
struct Call {
  std::string name;          // "cudaMemcpy"
  std::array<u64, 8> stack;  // return addresses, the innermost first, and then zeros
};

enum class MemoryKind : u8 {
  device,
  managed,
  pinned,
  // The program's own memory, outside the arena. The device has a copy at the same address, which
  // the process must keep in step with `upload` and `download`.
  registered,
};

struct Allocation {
  u64 address = 0, size = 0;
  MemoryKind kind = MemoryKind::device;
  // Of managed and pinned memory: where the memory file has it. Both this and the address are
  // multiples of the page size.
  u64 file_offset = 0;
};

// Part of a copy of `size` bytes at `address`. The first piece has the whole range checked.
struct Piece {
  u64 address = 0, size = 0;
  u64 offset = 0, count = 0;
};

using Shape = std::array<u32, 3>;

struct Parameter {
  u32 offset = 0, size = 0;
};

struct Function {
  u32 id = 0;
  u32 sm = 0, ptx_sm = 0;  // binaryVersion and ptxVersion
  u32 registers = 0, most_threads = 0;
  u32 shared_bytes = 0, local_bytes = 0, constant_bytes = 0;  // static, with none that is reserved
  std::optional<Shape> cluster;                               // where the code fixes it
  std::vector<Parameter> parameters;
};

struct Launch {
  u32 function = 0;
  Shape grid{}, block{};
  u64 shared_bytes = 0;
  u32 most_shared_bytes = 0;  // the function's attribute, which limits the former
  std::optional<Shape> cluster;
  bool allows_large_clusters = false;
  bool is_cooperative = false;
  bool may_overlap = false;  // the program has used a graph, or a stream other than the default
};

void fields(auto& message, ReplyHead& value) { message(value.error, value.sticky, value.printed); }
void fields(auto& message, Welcome& value) {
  message(value.memory_file, value.sm, value.multiprocessors, value.shared_bytes,
          value.memory_bytes);
}
void fields(auto& message, Call& value) { message(value.name, value.stack); }
void fields(auto& message, Function& value) {
  message(value.id, value.sm, value.ptx_sm, value.registers, value.most_threads, value.shared_bytes,
          value.local_bytes, value.constant_bytes, value.cluster, value.parameters);
}

}  // namespace workbench::exec
