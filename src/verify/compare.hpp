#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workload/argument.hpp"

namespace workbench::verify {

// A buffer as a kernel or a reference left it.
struct Output {
  Bytes bytes;
  std::vector<bool> unwritten;  // by element; empty where all were written
  double noise = 0;             // the most that a float differed from one launch to the next

  bool is_written(u64 index) const { return unwritten.empty() || !unwritten[index]; }
  // Empties `unwritten` where it marks nothing, which makes comparing quicker.
  void forget_if_all_written();
};

// One for each argument; empty for those that are not written.
using Outputs = std::vector<Output>;

// How outputs are compared. Integers must be equal. A float passes where
// |got - expected| <= atol + rtol * |expected|; a NaN or an infinity matches only its like.
struct Rules {
  // By default rtol goes by the type, and atol is rtol scaled to the buffer's typical value.
  std::optional<double> rtol, atol;
  std::vector<std::size_t> unordered;  // arguments whose elements may come in any order
};

struct Difference {
  std::size_t argument = 0;
  u64 count = 0, total = 0;  // elements of that argument: those that differ, and all
  u64 index = 0;             // of the first
  std::string got, expected;
  std::string tolerance;  // as it was applied; empty for integers
};

// The first argument in which they differ. What one leaves unwritten, the other must too.
std::optional<Difference> compare(const std::vector<Argument>& arguments, const Outputs& got,
                                  const Outputs& expected, const Rules& rules);

// The largest gap between two finite floats at the same place; 0 for integers.
double largest_gap(Type type, const Output& first, const Output& second);

}  // namespace workbench::verify
