#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/message.hpp"

// What passes between our library in a process on a GPU, and the workbench that records it. A
// message is a u64 length and that many bytes. The process tells of an event, and then carries out
// orders until the last one, `done`, which comes with the values after the event's arrow.
namespace workbench::capture {

inline constexpr const char* socket_variable = "WORKBENCH_CAPTURE_SOCKET";
// Folders to look for CUPTI in, divided by colons, if the process has not loaded it.
inline constexpr const char* cupti_variable = "WORKBENCH_CAPTURE_CUPTI";

inline constexpr u64 staging_bytes = 16 << 20;

enum class Event : u8 {
  hello,   // std::string program -> std::string path of the staging area, bool wants copies
  name,    // std::string mangled name -> bool wanted
  module,  // Bytes cubin, Bytes the image that it came from, u32 sm; either may be empty -> u32 id
  kernel,  // u32 module, std::string name -> KnownKernel
  launch,  // Launch, Bytes parameters -> bool whether `finished` must follow
  finished,  // std::string fault, or nothing
  copy,      // Range on the device, or an empty one for a copy that has none; bool is upload
             // -> bool wants copies
  left_out,  // std::string why a launch cannot be recorded
};

// Each answer starts with an error's text, which is empty where all went well.
enum class Order : u8 {
  done,
  allocations,  // -> std::vector<Range>, by rising address, once the GPU is idle
  variable,     // std::string name -> Range, empty where the launch's module has none
  is_shared,    // u64 address -> bool whether the host can read it in place
  read,         // Range -> its content, in the staging area
};

struct Range {
  u64 address = 0, size = 0;
};

using Shape = std::array<u32, 3>;

struct KnownKernel {
  std::string error;
  u32 id = 0;
  std::vector<Range> parameters;       // their offsets and sizes
  std::vector<std::string> variables;  // of its module, that a kernel could write to
};

struct Launch {
  u32 kernel = 0;
  u64 number = 0;
  Shape grid{}, block{};
  u32 shared_bytes = 0;
  std::optional<Shape> cluster;
  bool is_cooperative = false;
};

void fields(auto& message, KnownKernel& value) {
  message(value.error, value.id, value.parameters, value.variables);
}

}  // namespace workbench::capture
