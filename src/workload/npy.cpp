#include "workload/npy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::workload {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// The header is a Python dictionary. This is the text after one of its keys.
std::string_view after_key(const ByteReader& file, std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) file.fail(8, fmt::format("the header has no '{}'", key));
  return trim(header.substr(colon + 1));
}

std::string code_of(Type type) {
  if (type == Type::boolean) return "b1";
  const bool is_foreign = type == Type::bf16 || type == Type::e4m3 || type == Type::e5m2;
  const char kind = is_foreign ? 'V' : is_float(type) ? 'f' : is_signed(type) ? 'i' : 'u';
  return fmt::format("{}{}", kind, size_of(type));
}

Type parse_descr(const ByteReader& file, std::string_view descr) {
  const std::string_view code = descr.size() > 4 ? descr.substr(2, 2) : "";
  if (!code.empty() && descr[4] == descr[0]) {
    if (code == "f1") return Type::e5m2;
    for (int type = 0; type < type_count; ++type)
      if (code == code_of(static_cast<Type>(type))) return static_cast<Type>(type);
  }
  throw Error(file.file,
              fmt::format("its elements are of type {}", descr.substr(0, descr.find(", '"))),
              "save an array of integers or floats, as with array.astype('float32')");
}

std::vector<u64> parse_shape(const ByteReader& file, std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos)
    file.fail(8, "the shape is no tuple");
  std::vector<u64> shape;
  for (const auto part : split(text.substr(1, end - 1), ',')) {
    if (trim(part).empty()) continue;
    const auto length = parse_unsigned(trim(part));
    if (!length) file.fail(8, "the shape is not made of numbers");
    shape.push_back(*length);
  }
  return shape;
}

Bytes from_fortran_order(const Array& array) {
  Bytes ordered(array.bytes.size());
  for (u64 from = 0; from < array.count(); ++from) {
    u64 to = 0, rest = from;
    for (const u64 length : array.shape) {
      to = to * length + rest % length;
      rest /= length;
    }
    store(array.type, ordered, to, load(array.type, array.bytes, from));
  }
  return ordered;
}

}  // namespace

Array parse_npy(ByteReader file) {
  if (!text_of(file.bytes).starts_with(magic))
    throw Error(file.file, "not a .npy file", "write it with numpy.save");
  const bool short_header = file.read<u8>(6) == 1;
  const u64 header_at = short_header ? 10 : 12;
  const u64 header_size = short_header ? file.read<u16>(8) : file.read<u32>(8);
  const std::string_view header = text_of(file.slice(header_at, header_size));
  const std::string_view descr = after_key(file, header, "descr");

  Array array{parse_descr(file, descr), parse_shape(file, after_key(file, header, "shape"))};
  u64 size = size_of(array.type);
  for (const u64 length : array.shape)
    if (__builtin_mul_overflow(size, length, &size)) file.fail(8, "the shape is too large");
  const ByteSpan content = file.slice(header_at + header_size, size);
  array.bytes.assign(content.begin(), content.end());

  if (descr[1] == '>')
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += size_of(array.type))
      std::reverse(at, at + size_of(array.type));
  if (after_key(file, header, "fortran_order").starts_with("True"))
    array.bytes = from_fortran_order(array);
  return array;
}

Array read_npy(const fs::path& path) { return parse_npy(MappedFile(path).reader()); }

void write_npy(const fs::path& path, const Array& array) {
  std::string shape;
  for (const u64 length : array.shape) shape += fmt::format("{}, ", length);
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
                                   code_of(array.type), trim(shape));
  // The data starts at a multiple of 64 bytes, after a newline.
  header.append(63 - (10 + header.size()) % 64, ' ').append("\n");

  Bytes file(magic.begin(), magic.end());
  append_value<u16>(file, 1);
  append_value(file, static_cast<u16>(header.size()));
  file.insert(file.end(), header.begin(), header.end());
  file.insert(file.end(), array.bytes.begin(), array.bytes.end());
  write_file(path, file);
}

}  // namespace workbench::workload
