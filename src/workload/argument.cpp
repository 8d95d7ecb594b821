#include "workload/argument.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/npy.hpp"

namespace workbench::workload {
namespace {

using Role = Argument::Role;

bool is_ordered(Type type, u64 low, u64 high) {
  if (is_float(type)) {
    const double from = float_value(type, low), to = float_value(type, high);
    return std::isfinite(from) && std::isfinite(to) && from <= to;
  }
  return is_signed(type) ? integer_value(type, low) <= integer_value(type, high) : low <= high;
}

class SpecParser {
 public:
  SpecParser(std::string_view spec, std::string_view place, const fs::path& folder)
      : rest_(trim(spec)), place_(place), folder_(folder), argument_{std::string(rest_)} {}

  Argument parse() {
    if (rest_ == "null") {
      argument_.type = Type::u64;
      argument_.given.resize(sizeof(u64));
    } else if (take("bytes=")) {
      parse_hex_bytes();
    } else if (take("in:")) {
      parse_buffer(Role::in);
    } else if (take("out:")) {
      parse_buffer(Role::out);
    } else if (take("inout:")) {
      parse_buffer(Role::inout);
    } else {
      parse_scalar();
    }
    return std::move(argument_);
  }

 private:
  [[noreturn]] void fail(std::string_view cause, std::string_view hint) const {
    throw Error(place_, fmt::format("'{}': {}", argument_.spec, cause), hint);
  }

  [[noreturn]] void fail_form() const {
    fail("not an argument",
         "write it like u32=1024, 'out:f32[256]', 'in:s32[256]~0..99', in:s32=1,2,3 or in:@a.npy");
  }

  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_ = trim(rest_.substr(prefix.size()));
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(text.size());
    return trim(text);
  }

  Type take_type() {
    const std::string_view name = take_until("[=@~");
    if (const auto type = parse_type(name)) return *type;
    if (rest_.empty() || contains(name, ":")) fail_form();
    fail(fmt::format("'{}' is not a type", name),
         "the types are u8 to u64, s8 to s64, f16, bf16, f32 and f64");
  }

  u64 element(std::string_view text) const {
    if (const auto bits = parse_element(argument_.type, trim(text))) return *bits;
    fail(fmt::format("'{}' is not a value of type {}", trim(text), name_of(argument_.type)),
         "give a number that fits the type, in decimal or as 0x...");
  }

  void parse_values() {
    const auto texts = split(rest_, ',');
    argument_.count = texts.size();
    argument_.given.resize(argument_.size_bytes());
    for (u64 i = 0; i < texts.size(); ++i)
      store(argument_.type, argument_.given, i, element(texts[i]));
  }

  void parse_scalar() {
    argument_.type = take_type();
    if (!take("=") || contains(rest_, ",")) fail_form();
    parse_values();
  }

  void parse_hex_bytes() {
    for (std::size_t at = 0; at < rest_.size() || at == 0; at += 2) {
      const auto byte = parse_unsigned(fmt::format("0x{}", rest_.substr(at, 2)));
      if (!byte || at + 2 > rest_.size())
        fail("not whole bytes in hex", "give two hex digits for each byte, as in bytes=01ff");
      argument_.given.push_back(static_cast<u8>(*byte));
    }
    argument_.count = argument_.given.size();
  }

  void parse_buffer(Role role) {
    argument_.role = role;
    const bool typed = !rest_.starts_with('@');
    if (typed) argument_.type = take_type();
    if (take("[")) {
      parse_count();
      if (role != Role::out && take("~")) return parse_range();
      if (rest_.empty()) return;
    } else if (role != Role::out) {
      if (take("=")) return parse_values();
      if (take("@")) return load_file(typed);
    }
    if (role == Role::out)
      fail("an output has a length and no values", "write 'out:f32[256]', or use inout:");
    fail_form();
  }

  void parse_count() {
    const auto count = parse_unsigned(take_until("]"));
    if (!count || *count == 0 || !take("]"))
      fail("the length is not a number above 0", "write it like 'in:f32[256]'");
    if (*count > largest_buffer_bytes / size_of(argument_.type))
      fail("the buffer is too large",
           fmt::format("a buffer holds at most {} GiB", largest_buffer_bytes >> 30));
    argument_.count = *count;
  }

  void parse_range() {
    const std::size_t dots = rest_.find("..");
    if (dots == std::string_view::npos) fail_form();
    argument_.range = {element(rest_.substr(0, dots)), element(rest_.substr(dots + 2))};
    if (!is_ordered(argument_.type, argument_.range->low, argument_.range->high))
      fail("the range is empty or has no end", "put the lower end first, as in ~0..99");
  }

  void load_file(bool typed) {
    Array array = read_npy(folder_ / expand_home(rest_));
    if (array.bytes.empty()) fail("the array is empty", "save at least one element");
    if (!typed) argument_.type = array.type;
    if (size_of(array.type) != size_of(argument_.type))
      fail(fmt::format("the file holds {}", name_of(array.type)),
           "a type before @ only renames elements of the same size");
    argument_.count = array.count();
    argument_.given = std::move(array.bytes);
  }

  std::string_view rest_, place_;
  const fs::path& folder_;
  Argument argument_;
};

}  // namespace

Argument parse_argument(std::string_view spec, std::string_view place, const fs::path& folder) {
  return SpecParser(spec, place, folder).parse();
}

device::Dim3 parse_dim3(std::string_view text, std::string_view place) {
  std::array<u32, 3> sizes = {1, 1, 1};
  const auto parts = split(text, ',');
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    const auto size = parse_unsigned(trim(parts[axis]));
    if (axis >= sizes.size() || !size || *size == 0 || *size > INT32_MAX)
      throw Error(place, fmt::format("'{}' is not a shape", text),
                  "give one to three numbers above 0, such as 256 or 16,16");
    sizes[axis] = static_cast<u32>(*size);
  }
  return {sizes[0], sizes[1], sizes[2]};
}

std::string format_dim3(device::Dim3 shape) {
  if (shape.z != 1) return fmt::format("{},{},{}", shape.x, shape.y, shape.z);
  return shape.y != 1 ? fmt::format("{},{}", shape.x, shape.y) : std::to_string(shape.x);
}

Geometry GeometryChoice::over(const Geometry& defaults) const {
  return {grid.value_or(defaults.grid), block.value_or(defaults.block),
          shared_bytes.value_or(defaults.shared_bytes)};
}

std::vector<std::string> flags_of(const Call& call) {
  const auto& [grid, block, shared_bytes] = call.geometry;
  std::vector<std::string> flags = {"--grid", format_dim3(grid), "--block", format_dim3(block)};
  if (shared_bytes > 0) flags.insert(flags.end(), {"--shared", std::to_string(shared_bytes)});
  for (const auto& argument : call.arguments) flags.insert(flags.end(), {"--arg", argument.spec});
  return flags;
}

}  // namespace workbench::workload
