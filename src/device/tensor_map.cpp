#include "device/tensor_map.hpp"

#include <bit>

namespace workbench::device {
namespace {

struct Bits {
  u32 first, count;

  u32 from(const TensorMapWords& words) const {
    return words[first / 32] >> first % 32 & ((u64{1} << count) - 1);
  }
  void put(TensorMapWords& words, u64 value) const {
    words[first / 32] |= (value & ((u64{1} << count) - 1)) << first % 32;
  }
};

constexpr Bits address_low{0, 32}, address_high{32, 32}, mode{64, 1}, version{65, 3},
    last_axis{68, 3}, element{71, 4}, interleave{75, 2}, swizzle{77, 2}, nan_fill{79, 1},
    rounds{80, 1}, swizzle_variant{83, 2}, box_bytes{512, 32}, pattern_bytes{576, 32};

// A stride counts 16 bytes. The others are stored less one.
Bits stride_low(u32 axis) { return {64 + 32 * axis, 32}; }
Bits stride_high(u32 axis) { return {220 + 4 * axis, 4}; }
Bits length(u32 axis) { return {256 + 32 * axis, 32}; }
Bits step(u32 axis) { return {416 + 3 * axis, 3}; }
Bits box(u32 axis) { return {440 + 8 * axis, 8}; }

}  // namespace

u32 TensorMap::element_bytes() const {
  return std::array{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2}[static_cast<u8>(element)];
}

TensorMapWords encode(const TensorMap& map) {
  TensorMapWords words{};
  address_low.put(words, map.address);
  address_high.put(words, map.address >> 32);
  last_axis.put(words, map.rank - 1);
  element.put(words, static_cast<u8>(map.element));
  swizzle.put(words, std::bit_width(map.swizzle_bytes / 32));
  nan_fill.put(words, map.fills_with_nan ? 1 : 0);
  u64 moved = map.element_bytes();
  for (u32 i = 0; i < map.rank; ++i) {
    const TensorMap::Axis& axis = map.axes[i];
    if (i > 0) {
      stride_low(i).put(words, axis.stride_bytes >> 4);
      stride_high(i).put(words, axis.stride_bytes >> 36);
    }
    length(i).put(words, axis.length - 1);
    step(i).put(words, axis.step - 1);
    box(i).put(words, axis.box - 1);
    moved *= axis.box / axis.step;
  }
  box_bytes.put(words, moved);
  pattern_bytes.put(words, map.swizzle_bytes == 0 ? 16 : 8 * map.swizzle_bytes);
  return words;
}

std::optional<TensorMap> decode_tensor_map(const TensorMapWords& words) {
  // The driver writes version 0. cuBLAS and cuDNN write version 1, which ends after 64 bytes.
  if (version.from(words) > 1) return std::nullopt;
  for (const Bits& unknown : {mode, interleave, rounds, swizzle_variant})
    if (unknown.from(words) != 0) return std::nullopt;
  TensorMap map{.address = u64{address_high.from(words)} << 32 | address_low.from(words),
                .element = static_cast<TensorMap::Element>(element.from(words)),
                .rank = last_axis.from(words) + 1,
                .swizzle_bytes = swizzle.from(words) == 0 ? 0 : 16U << swizzle.from(words),
                .fills_with_nan = nan_fill.from(words) != 0};
  if (map.element > TensorMap::Element::bf16 || map.rank > most_tensor_axes) return std::nullopt;
  for (u32 i = 0; i < map.rank; ++i)
    map.axes[i] = {
        u64{length(i).from(words)} + 1,
        i == 0 ? 0 : u64{stride_high(i).from(words)} << 36 | u64{stride_low(i).from(words)} << 4,
        box(i).from(words) + 1, step(i).from(words) + 1};
  return map;
}

}  // namespace workbench::device
