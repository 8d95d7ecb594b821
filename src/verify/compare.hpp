#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workload/manifest.hpp"

namespace workbench::verify {

using workload::Case;
using workload::Inputs;
using workload::Outputs;

// How outputs are compared. Integers must be equal. A float passes where
// |got - expected| <= atol + rtol * |expected|; a NaN or an infinity matches only its like.
struct Closeness {
  // By default rtol goes by the type, and atol is rtol scaled to the buffer's typical value.
  workload::Tolerance given;
  // Hostile inputs amplify rounding, so they are held only to gross agreement. These widen the
  // default: a factor for f32 and f64, and a least atol.
  double slack = 1, least_atol = 0;
  // No input had more elements read than this, so no output is a sum of more.
  u64 most_read = ~u64{0};
  double stray_share = 0;              // of each buffer of floats, which may differ all the same
  bool is_bitwise = false;             // floats must be equal too, to the sign of a zero
  std::optional<double> typical_size;  // in place of the median of what is expected
};

struct Difference {
  std::size_t buffer = 0;
  u64 count = 0, total = 0;  // elements of that buffer: those that differ, and all
  u64 index = 0;             // of the first
  std::string got, expected;
  std::string tolerance;    // as it was applied; empty for integers
  bool fills_gaps = false;  // `got` has no gaps, and differs only where `expected` has none
  std::string element;  // in words. In captured memory it has a type, while `index` counts bytes
  u32 argument = 0;     // that points there
  std::optional<workload::Type> plausible_type;  // none is known, and as this one the two agree
};

// The first buffer in which they differ. What one leaves unwritten, the other must too.
std::optional<Difference> compare(const Case& which, const Outputs& got, const Outputs& expected,
                                  const Closeness& closeness,
                                  std::span<const std::size_t> ignored_buffers = {});

// "argument 0, element 3: got 1, expected 2 (5 of 256 differ)".
std::string describe(const Case& which, const Difference& difference);

// The largest gap between two finite floats at the same place; 0 for integers.
double largest_gap(workload::Type type, const workload::Output& first,
                   const workload::Output& second);

// Whether every float that was written is finite.
bool is_finite(const Case& which, const Outputs& outputs);

}  // namespace workbench::verify
