#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace workbench::prove {

// `sets` operand sets, each of `pairs` 64-bit register pairs and then 64 random bits for the
// predicates. They serve every instruction: each 32 sets in a row are of one type, from 16-bit
// integers to f64, and mix that type's boundary values with random ones.
// A recording holds for these exact numbers, so changing them means recording again.
std::vector<u64> make_operands(u64 seed, std::size_t sets, std::size_t pairs);

}  // namespace workbench::prove
