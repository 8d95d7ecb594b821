#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "device/device.hpp"
#include "workload/element.hpp"

namespace workbench::workload {

inline constexpr u64 largest_buffer_bytes = u64{16} << 30;

// One kernel parameter, as --arg or a manifest describes it.
struct Argument {
  enum class Role { value, in, out, inout };
  struct Range {
    u64 low = 0, high = 0;  // bits; both ends are included
  };

  std::string spec;  // as it was written
  Role role = Role::value;
  Type type = Type::u8;  // a struct is so many u8, and a null pointer is one u64
  u64 count = 1;
  Bytes given;  // empty where the elements are generated
  std::optional<Range> range;

  bool is_buffer() const { return role != Role::value; }
  bool is_written() const { return role == Role::out || role == Role::inout; }
  u64 size_bytes() const { return count * size_of(type); }
};

// Throws an Error at `place`. A file named in the spec is looked for in `folder`.
Argument parse_argument(std::string_view spec, std::string_view place, const fs::path& folder = {});

// "X[,Y[,Z]]".
device::Dim3 parse_dim3(std::string_view text, std::string_view place);
std::string format_dim3(device::Dim3 shape);

// The threads of one launch.
struct Geometry {
  device::Dim3 grid, block;
  u32 shared_bytes = 0;
};

// A geometry in which anything may be left open.
struct GeometryChoice {
  std::optional<device::Dim3> grid, block;
  std::optional<u32> shared_bytes;

  Geometry over(const Geometry& defaults) const;
};

// All that a kernel is called with.
struct Call {
  Geometry geometry;
  std::vector<Argument> arguments;
};

// The flags that ask for this call.
std::vector<std::string> flags_of(const Call& call);

}  // namespace workbench::workload
