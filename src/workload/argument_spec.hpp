#pragma once

#include <functional>

#include "workload/workload.hpp"

// The spec of a kernel parameter: a number, a buffer, a pointer into a named one, or a struct.
namespace workbench::workload {

// What CUDA allows for all of a kernel's parameters together.
inline constexpr u32 largest_struct_bytes = 32764;

// What a spec can refer to. The functions give an index into `buffers`, and may add to them.
struct Scope {
  const std::vector<Size>& sizes;
  LoadedFiles& files;
  const std::vector<Buffer>& buffers;
  std::function<std::size_t(Buffer)> place_buffer;  // one that the spec writes out
  std::vector<std::string> buffer_names;
  std::function<std::size_t(std::string_view)> find_buffer;  // by one of those names
};

// Throws an Error at the spec's place. A number with no type gets the size 0.
Argument parse_argument(const Text& spec, const Scope& scope);

}  // namespace workbench::workload
