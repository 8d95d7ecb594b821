#include "device/tensor_map.hpp"

#include <rapidcheck.h>

#include "support/support.hpp"

namespace workbench::device {
namespace {

using Element = TensorMap::Element;
constexpr u64 address = 0x7f12'3456'7800;

// The words are those that cuTensorMapEncodeTiled of driver 580 gave on an H200.
TEST(TensorMap, HasTheDriversBits) {
  const std::pair<TensorMap, TensorMapWords> known[] = {
      {{address, Element::f32, 1, {{{1000, 0, 64}}}},
       {0x34567800, 0x7f12, 0x380, 0, 0, 0, 0, 0, 0x3e7, 0, 0, 0, 0, 0x3f000000, 0, 0, 0x100, 0,
        0x10}},
      {{address, Element::f16, 2, {{{100, 0, 64}, {7, 1024, 8}}}, 128},
       {0x34567800, 0x7f12, 0x6310, 0x40, 0, 0, 0, 0, 0x63, 6, 0, 0, 0, 0x3f000000, 7, 0, 0x400, 0,
        0x400}},
      {{address, Element::f16, 2, {{{100, 0, 16}, {7, 1024, 8}}}, 0, true},
       {0x34567800, 0x7f12, 0x8310, 0x40, 0, 0, 0, 0, 0x63, 6, 0, 0, 0, 0xf000000, 7, 0, 0x100, 0,
        0x10}},
      {{address,
        Element::u8,
        5,
        {{{16, 0, 16},
          {20, 64, 2},
          {30, 0x1230, 3},
          {40, 0x1234567890, 4},
          {50, 0xa987654320, 5}}}},
       {0x34567800, 0x7f12, 0x40, 4, 0x123, 0x23456789, 0x98765432, 0xa100, 0xf, 0x13, 0x1d, 0x27,
        0x31, 0xf000000, 0x4030201, 0, 0x780, 0, 0x10}}};
  for (const auto& [map, words] : known) {
    EXPECT_EQ(encode(map), words);
    EXPECT_EQ(decode_tensor_map(words), map);
  }
}

TEST(TensorMap, AnyWordsAreRefusedOrReadConsistently) {
  EXPECT_TRUE(rc::check([](TensorMapWords words) {
    words[2] &= *rc::gen::element<u32>(~0U, 0xe7f0);
    if (const auto map = decode_tensor_map(words))
      RC_ASSERT(decode_tensor_map(encode(*map)) == map);
  }));
}

}  // namespace
}  // namespace workbench::device
