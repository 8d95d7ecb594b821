#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cubin/cubin.hpp"
#include "workload/element.hpp"

namespace workbench::infer {

// What a kernel appears to do with one parameter.
struct ParameterUsage {
  enum class Kind { scalar, pointer, structure };
  enum class Indexes { nothing, global, on_chip };
  struct Field {
    u64 offset;
    Type type;
  };

  Kind kind = Kind::scalar;
  u32 size = 0;
  Type type = Type::u32;  // its own, or that of the elements it points at
  bool is_read = false, is_written = false;
  Indexes indexes = Indexes::nothing;  // the memory whose addresses are made from its elements
  bool is_length = false;     // named NAME_len, as compilers name the second half of a span
  std::vector<Field> fields;  // of a structure: those that are read
};

struct Usage {
  std::vector<ParameterUsage> parameters;
  std::array<bool, 3> thread_axes = {true, false, false};  // which of %tid it reads
  std::array<bool, 3> block_axes = {true, false, false};   // and of %ctaid
  bool has_dynamic_shared = false;
  bool reads_block_size = true;  // %ntid
  bool cooperates = false;       // its threads exchange values
};

// From the data flow in the PTX, where there is any, and the C++ types in a mangled name. A cubin
// alone gives little more than sizes: there, each 8-byte parameter is taken for a pointer.
Usage find_usage(std::string_view ptx, const cubin::Kernel& kernel);

// What a call must allow for to serve both an edited kernel and its original, which take the same
// parameters. The original says what each is for, since the edit may be wrong about that.
Usage merge_usages(const Usage& original, const Usage& edit);

}  // namespace workbench::infer
