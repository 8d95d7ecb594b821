#include "workload/buffer_spec.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "workload/expression.hpp"
#include "workload/npy.hpp"

namespace workbench::workload {
namespace {

bool is_ordered(Type type, Range range) {
  if (is_float(type)) {
    const double from = float_value(type, range.low), to = float_value(type, range.high);
    return std::isfinite(from) && std::isfinite(to) && from <= to;
  }
  return is_signed(type) ? integer_value(type, range.low) <= integer_value(type, range.high)
                         : range.low <= range.high;
}

class BufferParser {
 public:
  BufferParser(std::string_view spec, const std::vector<Size>& sizes, const fs::path& folder,
               LoadedFiles& files)
      : rest_(trim(spec)), sizes_(sizes), folder_(folder), files_(files) {}

  Buffer parse() {
    const auto role = parse_role(take_until(":"));
    if (!role || !take(":"))
      throw BadText{"not a buffer",
                    "start it with in:, out:, inout: or scratch:, as in 'in:f32[256]'"};
    buffer_.role = *role;
    while (take_option()) continue;
    parse_elements();
    check_options();
    return std::move(buffer_);
  }

 private:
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

  // From the end, since a file's name may hold a colon.
  bool take_option() {
    const std::size_t colon = rest_.rfind(':');
    if (colon == rest_.npos) return false;
    const std::string_view word = trim(rest_.substr(colon + 1));
    bool is_known = word == "unordered";
    buffer_.is_unordered |= is_known;
    for (const auto& [pattern, name] : pattern_names) {
      if (word != name) continue;
      if (buffer_.pattern != Pattern::usual)
        throw BadText{"it has two patterns", "keep one of them"};
      buffer_.pattern = pattern;
      is_known = true;
    }
    if (is_known)
      rest_ = trim(rest_.substr(0, colon));
    else if (!contains(rest_, "@"))
      throw BadText{fmt::format("':{}' is not an option", word),
                    "the options are :distinct, :ascending, :sweep, :-inf, :+inf and :unordered"};
    return is_known;
  }

  void parse_elements() {
    const bool is_typed = !rest_.starts_with('@');
    if (is_typed) buffer_.type = require_type(take_until("[=@~"));
    if (take("[")) {
      parse_count();
      if (!buffer_.is_poisoned() && take("~")) return parse_range();
      if (rest_.empty()) return;
    } else if (take("@")) {
      return load_file(is_typed);
    } else if (!buffer_.is_poisoned() && take("=")) {
      return parse_values();
    }
    if (buffer_.role == Role::out)
      throw BadText{"an output has a length and no values", "write 'out:f32[256]', or use inout:"};
    if (buffer_.role == Role::scratch)
      throw BadText{"a workspace has a length and no values",
                    "write 'scratch:f32[256]', or use inout:"};
    fail_not_an_argument();
  }

  void parse_count() {
    const std::string_view text = take_until("]");
    const s64 count = text.empty() ? 0 : evaluate(text, sizes_);
    if (count <= 0 || !take("]"))
      throw BadText{"the length is not a number above 0",
                    "write it like 'in:f32[256]' or 'in:f32[M*N]'"};
    buffer_.count = static_cast<u64>(count);
    if (buffer_.count > largest_buffer_bytes / size_of(buffer_.type))
      throw BadText{"the buffer is too large",
                    fmt::format("a buffer holds at most {} GiB", largest_buffer_bytes >> 30)};
  }

  u64 element(std::string_view text) const {
    return evaluate_element(buffer_.type, trim(text), sizes_);
  }

  void parse_range() {
    const std::size_t dots = rest_.find("..");
    if (dots == rest_.npos) fail_not_an_argument();
    buffer_.range = {element(rest_.substr(0, dots)), element(rest_.substr(dots + 2))};
    if (!is_ordered(buffer_.type, *buffer_.range))
      throw BadText{"the range is empty or has no end", "put the lower end first, as in ~0..99"};
  }

  void parse_values() {
    const auto texts = split_outside_brackets(rest_);
    buffer_.count = texts.size();
    Bytes bytes(buffer_.size_bytes());
    for (u64 i = 0; i < texts.size(); ++i) store(buffer_.type, bytes, i, element(texts[i]));
    buffer_.given = std::make_shared<const Bytes>(std::move(bytes));
  }

  void load_file(bool is_typed) {
    buffer_.file = (folder_ / expand_home(rest_)).string();
    if (!files_.contains(buffer_.file)) files_.emplace(buffer_.file, read_elements(buffer_.file));
    const auto& [type, bytes] = files_.at(buffer_.file);
    if (bytes->empty()) throw BadText{"the array is empty", "save at least one element"};
    if (!is_typed) buffer_.type = type;
    if (size_of(type) != size_of(buffer_.type))
      throw BadText{fmt::format("the file holds {}", name_of(type)),
                    "a type before @ only renames elements of the same size"};
    buffer_.is_retyped = is_typed;
    buffer_.count = bytes->size() / size_of(type);
    if (!buffer_.is_poisoned()) buffer_.given = bytes;
  }

  void check_options() const {
    if (buffer_.is_unordered && !buffer_.is_compared())
      throw BadText{"only an output can be unordered",
                    "take the option off, or use out: or inout:"};
    if (buffer_.pattern == Pattern::usual) return;
    if (buffer_.given || buffer_.is_poisoned())
      throw BadText{"only a generated input has a pattern", "write it like 'in:s32[256]:distinct'"};
    if (!suits(buffer_.pattern, buffer_.type))
      throw BadText{fmt::format("that pattern is not for {}", name_of(buffer_.type)),
                    "integers take :distinct, :ascending and :sweep, and floats :-inf and :+inf"};
    if (buffer_.range && !takes_range(buffer_.pattern))
      throw BadText{"that pattern takes no range", "keep one of the two"};
  }

  std::string_view rest_;
  const std::vector<Size>& sizes_;
  const fs::path& folder_;
  LoadedFiles& files_;
  Buffer buffer_;
};

}  // namespace

bool suits(Pattern pattern, Type type) {
  const bool is_for_floats =
      pattern == Pattern::minus_infinity || pattern == Pattern::plus_infinity;
  return type != Type::boolean && is_for_floats == is_float(type);
}

bool is_buffer_spec(std::string_view spec) {
  return contains(spec, ":") && parse_role(trim(spec.substr(0, spec.find(':'))));
}

Buffer parse_buffer(std::string_view spec, const std::vector<Size>& sizes, const fs::path& folder,
                    LoadedFiles& files) {
  return BufferParser(spec, sizes, folder, files).parse();
}

Type require_type(std::string_view name) {
  if (const auto type = parse_type(name)) return *type;
  if (!is_name(name)) fail_not_an_argument();
  throw BadText{fmt::format("'{}' is not a type", name),
                "the types are u8 to u64, s8 to s64, bool, e4m3, e5m2, f16, bf16, f32 and f64"};
}

u64 evaluate_element(Type type, std::string_view text, const std::vector<Size>& sizes) {
  if (const auto bits = parse_element(type, text)) return *bits;
  std::string number(text);
  if (!text.empty() && !parse_double(text)) {
    number = is_float(type) ? fmt::format("{}", evaluate_real(text, sizes))
                            : std::to_string(evaluate(text, sizes));
    if (const auto bits = parse_element(type, number)) return *bits;
  }
  throw BadText{fmt::format("'{}' is not a value of type {}", number, name_of(type)),
                "give a number that fits the type, in decimal or as 0x..."};
}

void fail_not_an_argument() {
  throw BadText{
      "not an argument",
      "write it like u32=1024, 'out:f32[256]', 'in:s32[256]~0..99', in:s32=1,2,3 or in:@a.npy"};
}

Elements read_elements(const fs::path& file) {
  Array array = read_npy(file);
  return {array.type, std::make_shared<const Bytes>(std::move(array.bytes))};
}

}  // namespace workbench::workload
