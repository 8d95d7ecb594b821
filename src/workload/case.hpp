#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "workload/element.hpp"

// A case is a workload with its sizes and inputs fixed: buffers, and the launches that use them.
namespace workbench::workload {

inline constexpr u64 largest_buffer_bytes = u64{16} << 30;

enum class Role {
  in,
  out,
  inout,
  scratch,  // a workspace: poisoned like an output, and never compared
};

std::string_view name_of(Role role);
std::optional<Role> parse_role(std::string_view name);

struct Range {
  u64 low = 0, high = 0;  // bits; both ends are included

  bool operator==(const Range&) const = default;
};

// How generated elements are drawn. An element never depends on the buffer's length.
enum class Pattern {
  usual,
  distinct,        // integers: the indices themselves, shuffled within each 16
  ascending,       // integers: from 0, in steps drawn from the range
  sweep,           // integers: each 16 adjacent bits take every value, over successive seeds
  minus_infinity,  // floats: as usual, but about one in eight is -inf
  plus_infinity,
};

// Of a captured allocation: the bytes from one of the launch's pointers up to the next.
struct Part {
  u64 offset = 0;
  u32 argument = 0;
  std::optional<Type> type;  // where it is known
  bool is_guessed = false;   // that is only the type of a pointer to its start
};

// Captured memory has no type as a whole, so it is a buffer of bytes.
struct Captured {
  u64 address = 0;
  std::string variable;     // where it is one of the module's, which lie wherever that is loaded
  std::vector<Part> parts;  // by rising offset, from 0
};

struct Buffer {
  std::string name;  // empty for one that was written out in place of its argument
  u32 argument = 0;  // the first parameter that points into it
  Role role = Role::in;
  Type type = Type::u8;
  u64 count = 1;
  std::shared_ptr<const Bytes> given;  // null where the elements are generated
  std::string file;                    // the .npy file that `given` came from, if any
  bool is_retyped = false;             // the user named a type for that file's elements
  std::optional<Range> range;
  Pattern pattern = Pattern::usual;
  bool is_unordered = false;  // its elements may come in any order
  std::optional<Captured> captured;

  bool is_compared() const { return role == Role::out || role == Role::inout; }
  bool is_poisoned() const { return role == Role::out || role == Role::scratch; }
  bool is_variable() const { return captured && !captured->variable.empty(); }
  u64 size_bytes() const { return count * size_of(type); }
  // For messages: "argument 1", or "buffer x".
  std::string label() const;
};

// A number, or a pointer into a buffer.
struct Field {
  u32 offset = 0;  // in its argument
  Type type = Type::u64;
  u64 bits = 0;                       // of a pointer: how many bytes into the buffer it points
  std::optional<std::size_t> buffer;  // an index into the case's buffers

  bool operator==(const Field&) const = default;
};

// The value of one kernel parameter. Bytes that no field covers are 0.
struct Argument {
  u32 size = 0;
  std::vector<Field> fields;  // by rising offset; exactly one unless it is a struct
  bool is_struct = false;

  // Whether it is a struct of nothing but bytes, as bytes=01ff gives.
  bool is_plain_bytes() const;
  bool operator==(const Argument&) const = default;
};

struct Geometry {
  device::Dim3 grid, block;
  u32 shared_bytes = 0;

  bool operator==(const Geometry&) const = default;
};

// A geometry in which anything may be left open.
struct GeometryChoice {
  std::optional<device::Dim3> grid, block;
  std::optional<u32> shared_bytes;

  Geometry over(const Geometry& defaults) const;
  bool operator==(const GeometryChoice&) const = default;
};

struct Launch {
  std::string entry;        // empty for the side's own kernel
  GeometryChoice geometry;  // nothing is open by the time that it runs, but the shared memory: 0
  std::vector<Argument> arguments;
  std::string place, shape_place;  // where a manifest gave its arguments and its block, for errors
  std::optional<device::Dim3> cluster;  // for a kernel that fixes none itself
  bool is_cooperative = false;
};

struct Size {
  std::string name;
  u64 value = 0;
};

struct Case {
  std::vector<Size> sizes;
  std::vector<Buffer> buffers;
  std::vector<Launch> launches;           // the candidate's, in order
  std::vector<Launch> baseline_launches;  // empty where they are the candidate's
  u64 seed = 0;
  bool is_captured = false;

  const std::vector<Launch>& launches_of_baseline() const {
    return baseline_launches.empty() ? launches : baseline_launches;
  }
};

// "rows=3, cols=37".
std::string describe_sizes(const Case& which);

using device::Content;
// What each buffer holds before the launches.
using Inputs = std::vector<Content>;

// A buffer as a kernel or a reference left it.
struct Output {
  Bytes bytes;
  std::vector<bool> unwritten;  // by element; empty where all were written
  double noise = 0;             // the most that a float differed from one launch to the next
  std::shared_ptr<const Bytes> before;  // of what a capture recorded

  bool is_written(u64 index) const { return unwritten.empty() || !unwritten[index]; }
  // Empties `unwritten` where it marks nothing, which makes comparing quicker.
  void forget_if_all_written();
};
// One for each buffer; empty for those that are not compared.
using Outputs = std::vector<Output>;

}  // namespace workbench::workload
