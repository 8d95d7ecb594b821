#include "verify/blind_spots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace workbench::verify {
namespace {

using workload::Buffer;
using workload::Output;

double value_at(const Buffer& buffer, const Bytes& bytes, u64 index) {
  return float_value(buffer.type, load(buffer.type, bytes, index));
}

// Visits about `most` of its elements. An odd step falls on every column of most shapes.
void for_some(const Buffer& buffer, u64 most, const auto& visit) {
  for (u64 i = 0; i < buffer.count; i += buffer.count / most | 1) visit(i);
}

// In f32 and f64, a step of a few last bits may be rounding alone. In narrower types such steps are
// all that an update has, and rounding may swallow some.
std::string describe_missed_update(const Buffer& buffer, const Bytes& before, const Output& got,
                                   const Output& expected) {
  constexpr u64 few_bits = 16, least = 8;
  const bool is_wide = size_of(buffer.type) >= 4;
  u64 moved = 0, no_nearer = 0, unmoved = 0;
  for_some(buffer, 1 << 20, [&](u64 i) {
    const u64 old = load(buffer.type, before, i), wanted = load(buffer.type, expected.bytes, i);
    const double aim = value_at(buffer, expected.bytes, i);
    const double step = std::abs(aim - value_at(buffer, before, i));
    if (!std::isfinite(step) || step == 0 ||
        (is_wide && std::max(old, wanted) - std::min(old, wanted) <= few_bits))
      return;
    ++moved;
    if (std::abs(aim - value_at(buffer, got.bytes, i)) >= step) ++no_nearer;
    if (load(buffer.type, got.bytes, i) == old) ++unmoved;
  });
  const bool misses_most = no_nearer >= least && 4 * no_nearer > 3 * moved;
  const bool misses_part = is_wide && unmoved >= least && 10 * unmoved > moved;
  if (!misses_most && !misses_part) return "";
  return fmt::format(
      "{}: of {} elements that should change, {} came no nearer to their new values. The changes "
      "lie within the tolerance, which so cannot tell; make them larger, or give a smaller --rtol",
      buffer.label(), moved, no_nearer);
}

// The typical size of the other values, where most are huge and nearly equal to each other.
std::optional<double> size_beside_masks(const Buffer& buffer, const Output& expected) {
  constexpr double least_mask = 9e3, least_gap = 100;
  constexpr std::ptrdiff_t least_rest = 8;
  std::vector<double> sizes;
  for_some(buffer, 1 << 12, [&](u64 i) {
    const double size = std::abs(value_at(buffer, expected.bytes, i));
    if (expected.is_written(i) && std::isfinite(size) && size != 0) sizes.push_back(size);
  });
  std::ranges::sort(sizes);
  const std::ptrdiff_t rest = std::ranges::lower_bound(sizes, least_mask) - sizes.begin();
  if (rest < least_rest || 2 * rest > std::ssize(sizes)) return std::nullopt;
  const double median = sizes[sizes.size() / 2], other = sizes[rest / 2];
  const auto like_median = std::ranges::count_if(
      sizes, [&](double size) { return std::abs(size - median) < median / least_gap; });
  if (5 * like_median < std::ssize(sizes) || least_gap * other > median) return std::nullopt;
  return other;
}

}  // namespace

std::string describe_blind_spot(const Case& which, const Inputs& inputs, const Outputs& got,
                                const Outputs& expected, const Closeness& closeness) {
  for (std::size_t at = 0; at < which.buffers.size(); ++at) {
    const Buffer& buffer = which.buffers[at];
    if (!buffer.is_compared() || !is_float(buffer.type) || buffer.is_unordered ||
        got[at].bytes == expected[at].bytes)
      continue;
    if (buffer.role == workload::Role::inout)
      if (std::string why =
              describe_missed_update(buffer, inputs[at].whole(), got[at], expected[at]);
          !why.empty())
        return why;
    Closeness narrower = closeness;
    narrower.typical_size = size_beside_masks(buffer, expected[at]);
    if (!narrower.typical_size) continue;
    std::vector<std::size_t> others;
    for (std::size_t i = 0; i < which.buffers.size(); ++i)
      if (i != at) others.push_back(i);
    if (const auto difference = compare(which, got, expected, narrower, others))
      return describe(which, *difference) +
             "; but most of that buffer is huge, as a mask is, and if those values set the scale, "
             "this is rounding. Give --atol to decide";
  }
  return "";
}

}  // namespace workbench::verify
