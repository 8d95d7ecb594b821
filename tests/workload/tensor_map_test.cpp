#include "device/tensor_map.hpp"

#include "helpers.hpp"

namespace workbench::workload {
namespace {

Case case_with(const std::string& spec) {
  return first_case({"--buffer", "a=in:f16[4096]", "--size", "M=8", "--grid", "M", "--arg", spec});
}

TEST(TensorMapSpec, GoesFromTheOutermostAxisAndSurvivesBeingPrinted) {
  const Case which =
      case_with("tensormap(a + 8, shape=[M, 100], strides=[128, 1], box=[4, 64], swizzle=128)");
  const Argument& argument = which.launches[0].arguments[0];
  EXPECT_EQ(argument.fields[0], (Field{.bits = 16, .buffer = 0}));
  device::TensorMapWords words{};
  for (const Field& field : std::span(argument.fields).subspan(1))
    words[field.offset / 4] = field.bits;
  EXPECT_EQ(device::decode_tensor_map(words),
            (device::TensorMap{
                0, device::TensorMap::Element::f16, 2, {{{100, 0, 64}, {8, 256, 4}}}, 128}));
  EXPECT_EQ(first_case(flags_of(which)).launches[0].arguments[0], argument);
}

TEST(TensorMapSpec, IsAlignedWithinAStruct) {
  const Case which = first_case({"--arg", "{s32=1, tensormap(in:f32[64], shape=[64], box=[8])}"});
  EXPECT_EQ(which.launches[0].arguments[0].fields.at(1).offset, 64);
}

TEST(TensorMapSpec, SaysWhatTheDriverWouldOnlyCallInvalid) {
  for (const auto& [options, complaint] :
       {std::pair{"shape=[8, 64]", "it needs box"},
        {"shape=[8, 64], box=[8]", "do not fit"},
        {"shape=[8, 60], box=[8, 8]", "a stride is 120 bytes"},
        {"shape=[8, 64], box=[8, 4]", "a row of its box is 8 bytes"},
        {"shape=[8, 64], box=[300, 8]", "from 1 to 256"},
        {"shape=[8, 64], box=[8, 64], swizzle=64", "more than the swizzle"},
        {"shape=[65, 64], box=[8, 8]", "beyond its buffer"},
        {"shape=[8], box=[8], swizle=32", "swizzle"},
        {"shape=[8], box=[8], fill=1", "fill=0"}})
    EXPECT_CONTAINS(test::error_of([&, text = options] {
                      case_with(std::string("tensormap(a, ") + text + ")");
                    }),
                    complaint);
}

}  // namespace
}  // namespace workbench::workload
