#pragma once

#include <array>
#include <optional>

#include "base/bytes.hpp"

// The 128 bytes that describe a tensor to a GPU's copy engine, as cuTensorMapEncodeTiled writes
// them.
namespace workbench::device {

inline constexpr u32 tensor_map_bytes = 128, tensor_map_alignment = 64, most_tensor_axes = 5;

struct TensorMap {
  enum class Element : u8 { u8, u16, u32, s32, u64, s64, f16, f32, f32_flushed, f64, bf16 };

  struct Axis {
    u64 length = 1;
    u64 stride_bytes = 0;  // of all but the first axis, whose elements lie side by side
    u32 box = 1;           // the length of what one copy moves
    u32 step = 1;          // it takes every so manyth element of that

    bool operator==(const Axis&) const = default;
  };

  u64 address = 0;
  Element element = Element::u8;
  u32 rank = 1;
  std::array<Axis, most_tensor_axes> axes;  // the innermost first
  u32 swizzle_bytes = 0;                    // 0, 32, 64 or 128
  bool fills_with_nan = false;              // beyond the edges; else with zeros

  u32 element_bytes() const;
  bool operator==(const TensorMap&) const = default;
};

using TensorMapWords = std::array<u32, tensor_map_bytes / 4>;

TensorMapWords encode(const TensorMap& map);
// Nothing for a map that does more: im2col, interleaving, or rounding to tf32.
std::optional<TensorMap> decode_tensor_map(const TensorMapWords& words);

// Where a byte of a swizzled tile lies in shared memory. The 16-byte chunks of each `span` bytes
// are shuffled by the number of their 128-byte row, so a column falls in different banks.
inline u32 swizzled(u32 address, u32 span, u32 first_row = 0) {
  return span == 0 ? address : address ^ ((address / 128 - first_row) & (span / 16 - 1)) * 16;
}

}  // namespace workbench::device
