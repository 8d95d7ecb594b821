#pragma once

#include <set>

#include "variants/variant.hpp"

// Random kernels that PTX defines.
namespace workbench::hunt {

// A change to the programs that a seed gives must change this.
inline constexpr int generator_version = 1;

// A feature is a recipe, or one of the ways to put recipes together, by its number.
std::size_t feature_count();

struct Generator {
  u64 seed = 1;
  int sm = 90;
  std::set<u32> left_out;  // features

  variants::Variant program(u64 number) const;
  // A short one that has this feature, and little else.
  variants::Variant sample(u32 feature) const;
};

}  // namespace workbench::hunt
