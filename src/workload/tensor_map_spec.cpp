#include "workload/tensor_map_spec.hpp"

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "device/tensor_map.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/expression.hpp"

namespace workbench::workload {
namespace {

using device::TensorMap;
using Options = std::map<std::string_view, std::string_view>;

constexpr std::string_view example =
    "write it like tensormap(a, shape=[M,K], box=[64,64], swizzle=128)";

Options read_options(std::span<const std::string_view> texts) {
  const std::vector<std::string> names = {"shape", "box", "strides", "swizzle", "fill"};
  Options options;
  for (const std::string_view text : texts) {
    const std::size_t sign = text.find('=');
    const std::string_view name = trim(text.substr(0, sign));
    if (sign == text.npos || std::ranges::count(names, name) == 0)
      throw BadText{fmt::format("'{}' is no option of a tensor map", text),
                    did_you_mean(name, names) +
                        "give shape= and box=, and perhaps strides=, swizzle= and fill="};
    if (!options.emplace(name, trim(text.substr(sign + 1))).second)
      throw BadText{fmt::format("it has {} twice", name), std::string(example)};
  }
  return options;
}

// They are written as NumPy has them, and the copy engine takes the innermost first.
std::vector<u64> read_list(const Options& options, std::string_view name,
                           const std::vector<Size>& sizes, s64 most) {
  const auto text = options.find(name);
  if (text == options.end() || !text->second.starts_with('[') || !text->second.ends_with(']'))
    throw BadText{fmt::format("it needs {} as a list", name), std::string(example)};
  std::vector<u64> values;
  for (const std::string_view item :
       split_outside_brackets(text->second.substr(1, text->second.size() - 2))) {
    const s64 value = evaluate(item, sizes);
    if (value < 1 || value > most)
      throw BadText{fmt::format("its {} has {}", name, value),
                    fmt::format("keep each from 1 to {}", most)};
    values.insert(values.begin(), value);
  }
  return values;
}

TensorMap::Element element_of(Type type) {
  using Element = TensorMap::Element;
  const std::map<Type, Element> own = {{Type::s32, Element::s32}, {Type::s64, Element::s64},
                                       {Type::f16, Element::f16}, {Type::bf16, Element::bf16},
                                       {Type::f32, Element::f32}, {Type::f64, Element::f64}};
  const auto found = own.find(type);
  return found != own.end() ? found->second
                            : std::array{Element::u8, Element::u16, Element::u32,
                                         Element::u64}[std::countr_zero(size_of(type))];
}

void read_axes(TensorMap& map, const Options& options, const std::vector<Size>& sizes) {
  constexpr s64 longest = s64{1} << 32, longest_box = 256;
  const std::vector<u64> shape = read_list(options, "shape", sizes, longest),
                         box = read_list(options, "box", sizes, longest_box);
  if (shape.size() > device::most_tensor_axes || box.size() != shape.size())
    throw BadText{"its shape and its box do not fit",
                  "give both the same number of axes, from 1 to 5"};
  std::vector<u64> strides = {1};
  for (const u64 length : shape)
    strides.push_back(std::min<u64>(strides.back() * std::min<u64>(length, longest - 1), longest));
  if (options.contains("strides")) {
    strides = read_list(options, "strides", sizes, longest);
    if (strides.size() != shape.size() || strides[0] != 1)
      throw BadText{"its strides do not fit its shape",
                    "give one for each axis, in elements, with 1 last"};
  }
  map.rank = shape.size();
  for (u32 i = 0; i < map.rank; ++i)
    map.axes[i] = {shape[i], i == 0 ? 0 : strides[i] * map.element_bytes(),
                   static_cast<u32>(box[i])};
}

void check(const TensorMap& map, u64 offset, const Buffer& buffer) {
  const auto require_aligned = [](u64 bytes, std::string_view what) {
    if (bytes % 16 != 0)
      throw BadText{fmt::format("{} is {} bytes", what, bytes),
                    "the copy engine needs a multiple of 16"};
  };
  const u32 row_bytes = map.axes[0].box * map.element_bytes();
  require_aligned(offset, "its offset in the buffer");
  require_aligned(row_bytes, "a row of its box");
  if (map.swizzle_bytes != 0 && row_bytes > map.swizzle_bytes)
    throw BadText{
        fmt::format("a row of its box is {} bytes, which is more than the swizzle", row_bytes),
        "narrow the box"};
  double end = static_cast<double>(offset + map.axes[0].length * map.element_bytes());
  for (const TensorMap::Axis& axis : map.axes) {
    require_aligned(axis.stride_bytes, "a stride");
    end += static_cast<double>(axis.length - 1) * static_cast<double>(axis.stride_bytes);
  }
  if (end > static_cast<double>(buffer.size_bytes()))
    throw BadText{fmt::format("the tensor reaches beyond its buffer of {}",
                              count_of(buffer.count, "element")),
                  "lengthen the buffer, or change the shape or the strides"};
}

}  // namespace

Argument tensor_map_argument(const Field& pointer, const Buffer& buffer,
                             std::span<const std::string_view> options,
                             const std::vector<Size>& sizes) {
  const Options given = read_options(options);
  TensorMap map{.element = element_of(buffer.type)};
  read_axes(map, given, sizes);
  if (given.contains("swizzle")) {
    const s64 bytes = evaluate(given.at("swizzle"), sizes);
    if (bytes != 0 && bytes != 32 && bytes != 64 && bytes != 128)
      throw BadText{fmt::format("there is no swizzle of {} bytes", bytes), "give 0, 32, 64 or 128"};
    map.swizzle_bytes = bytes;
  }
  map.fills_with_nan = given.contains("fill") && given.at("fill") != "0";
  if (map.fills_with_nan && (given.at("fill") != "nan" || map.element < TensorMap::Element::f16))
    throw BadText{"it cannot fill with that",
                  "give fill=0, or fill=nan for floats of 16 bits or more"};
  check(map, pointer.bits, buffer);

  Argument argument{device::tensor_map_bytes, {pointer}, true};
  const device::TensorMapWords words = encode(map);
  for (u32 word = 2; word < words.size(); ++word)
    if (words[word] != 0) argument.fields.push_back({4 * word, Type::u32, words[word]});
  return argument;
}

}  // namespace workbench::workload
