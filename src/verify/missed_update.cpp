#include "verify/missed_update.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/interrupt.hpp"

namespace workbench::verify {

std::string describe_missed_update(const workload::Case& which, const workload::Inputs& inputs,
                                   const workload::Outputs& got,
                                   const workload::Outputs& expected) {
  // A few may be lost to rounding. The start of a large buffer is enough to tell.
  constexpr u64 least_moved = 8, most_moved = 1 << 16;
  for (std::size_t at = 0; at < which.buffers.size(); ++at) {
    const workload::Buffer& buffer = which.buffers[at];
    if (buffer.role != workload::Role::inout || !is_float(buffer.type) || buffer.is_unordered ||
        got[at].bytes == expected[at].bytes)
      continue;
    const Bytes before = inputs[at].whole();
    u64 moved = 0, missed = 0;
    for (u64 i = 0; i < buffer.count && moved < most_moved; ++i) {
      throw_if_interrupted_at(i);
      const auto value = [&](const Bytes& bytes) {
        return float_value(buffer.type, load(buffer.type, bytes, i));
      };
      const double aim = value(expected[at].bytes), step = std::abs(aim - value(before));
      if (!std::isfinite(step) || step == 0) continue;
      ++moved;
      if (std::abs(aim - value(got[at].bytes)) >= step) ++missed;
    }
    if (moved >= least_moved && 4 * missed > 3 * moved)
      return fmt::format(
          "{}: of {} elements that should change, {} came no nearer to their new values. The "
          "changes "
          "lie within the tolerance, so an empty kernel would pass; make them larger, or give a "
          "smaller --rtol",
          buffer.label(), moved, missed);
  }
  return "";
}

}  // namespace workbench::verify
