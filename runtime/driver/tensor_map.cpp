#include "device/tensor_map.hpp"

#include "driver/connection.hpp"

namespace workbench::driver {
namespace {

using device::TensorMap;

TensorMap::Element element_of(CUtensorMapDataType type) {
  using enum TensorMap::Element;
  constexpr std::array elements = {u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_flushed};
  require(type <= CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B);
  if (type >= elements.size()) lack("tf32 or packed elements");
  return elements[type];
}

void check(const TensorMap& map) {
  require(map.address % 16 == 0);
  for (const TensorMap::Axis& axis : std::span(map.axes).first(map.rank)) {
    require(axis.length >= 1 && axis.length <= u64{1} << 32);
    require(axis.stride_bytes % 16 == 0 && axis.stride_bytes < u64{1} << 40);
    require(axis.box >= 1 && axis.box <= 256 && axis.step >= 1 && axis.step <= 8);
  }
  const u32 row_bytes = map.axes[0].box * map.element_bytes();
  require(row_bytes % 16 == 0 && (map.swizzle_bytes == 0 || row_bytes <= map.swizzle_bytes));
  require(!map.fills_with_nan || map.element >= TensorMap::Element::f16);
}

void store(CUtensorMap* target, const TensorMap& map) {
  require(reinterpret_cast<u64>(target) % device::tensor_map_alignment == 0);
  check(map);
  std::memcpy(&at(target), encode(map).data(), device::tensor_map_bytes);
}

}  // namespace
}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuTensorMapEncodeTiled(CUtensorMap* target, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* lengths, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return with_context([&] {
    require(welcome().sm >= 90, CUDA_ERROR_NOT_SUPPORTED);
    require(rank >= 1 && rank <= device::most_tensor_axes);
    require(lengths != nullptr && box != nullptr && steps != nullptr &&
            (strides != nullptr || rank == 1));
    require(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) lack("interleaving");
    if (swizzle > CU_TENSOR_MAP_SWIZZLE_128B) lack("a swizzle of atoms over 16 bytes");
    TensorMap map = {.address = reinterpret_cast<u64>(address),
                     .element = element_of(type),
                     .rank = rank,
                     .swizzle_bytes = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16U << swizzle,
                     .fills_with_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
    for (u32 i = 0; i < rank; ++i)
      map.axes[i] = {lengths[i], i == 0 ? 0 : strides[i - 1], box[i], steps[i]};
    store(target, map);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* target, void* address) {
  return with_context([&] {
    device::TensorMapWords words;
    std::memcpy(words.data(), &at(target), sizeof words);
    auto map = device::decode_tensor_map(words);
    require(map.has_value());
    map->address = reinterpret_cast<u64>(address);
    store(target, *map);
  });
}

}  // extern "C"
