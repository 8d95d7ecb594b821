#include "verify/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "base/random.hpp"

namespace workbench::verify {
namespace {

using workload::Buffer;
using workload::Type;

constexpr int nudges = 8;         // runs
constexpr u64 largest_nudge = 3;  // in units of the last place
constexpr double margin = 4;

double distance(Type type, const Bytes& first, const Bytes& second, u64 index) {
  throw_if_interrupted_at(index);
  const u64 ours = load(type, first, index), theirs = load(type, second, index);
  if (is_float(type)) return std::abs(float_value(type, ours) - float_value(type, theirs));
  const u64 gap = static_cast<u64>(integer_value(type, ours)) - integer_value(type, theirs);
  return static_cast<double>(std::min(gap, -gap));
}

// The last bit of a narrower float is as large as the faults that are looked for. Breaking the ties
// in a constant input would excuse a wrong index of the maximum.
bool can_be_nudged(const Buffer& buffer, Type output) {
  if (buffer.is_poisoned() || buffer.given) return false;
  if (is_float(output)) return buffer.type == output && size_of(output) >= 4;
  return buffer.type == Type::f32 && (!buffer.range || buffer.range->low != buffer.range->high);
}

Inputs nudged(const Case& which, Inputs inputs, Type output, Random& random) {
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const Buffer& buffer = which.buffers[at];
    if (!can_be_nudged(buffer, output)) continue;
    const auto nudge = [content = inputs[at], type = buffer.type, random](u64 offset,
                                                                          std::span<u8> piece) {
      content.copy(offset, piece);
      Random draws = random.after(offset / size_of(type));
      for (u64 i = 0; i < piece.size() / size_of(type); ++i) {
        const u64 bits = load(type, piece, i);
        const u64 next = bits + draws.below(2 * largest_nudge + 1) - largest_nudge;
        if (std::isfinite(float_value(type, bits)) &&
            std::isfinite(float_value(type, next & all_bits(type))))
          store(type, piece, i, next);
      }
    };
    inputs[at] = {inputs[at].size(), nudge};
    random = random.after(buffer.count);
  }
  return inputs;
}

// The expected outputs, but with `got` wherever a nudge moves the baseline about as far. An integer
// that was rounded from a float may be off by one.
Outputs with_excuses(const Case& which, const Outputs& got, Outputs expected,
                     const Outputs& reach) {
  for (std::size_t at = 0; at < reach.size(); ++at) {
    const Buffer& buffer = which.buffers[at];
    for (u64 i = 0; !reach[at].bytes.empty() && i < buffer.count; ++i) {
      const double moved = distance(buffer.type, reach[at].bytes, expected[at].bytes, i);
      const double allowed = is_float(buffer.type) ? margin * moved : moved == 1 ? 1 : 0;
      if (std::isfinite(allowed) &&
          distance(buffer.type, got[at].bytes, expected[at].bytes, i) <= allowed)
        store(buffer.type, expected[at].bytes, i, load(buffer.type, got[at].bytes, i));
    }
  }
  return expected;
}

u64 count_changed(Type type, const workload::Content& content, const Bytes& after) {
  const Bytes before = content.whole();
  u64 count = 0;
  for (u64 i = 0; i < before.size() / size_of(type); ++i) {
    throw_if_interrupted_at(i);
    count += load(type, before, i) != load(type, after, i) ? 1 : 0;
  }
  return count;
}

}  // namespace

Outputs find_reach_of_rounding(DeviceBuffers& buffers, const Subject& baseline,
                               const Inputs& inputs, const Outputs& expected,
                               const Closeness& closeness, const Difference& difference) {
  const Case& which = buffers.which();
  const Type type = which.buffers[difference.buffer].type;
  const auto is_nudged = [&](const Buffer& buffer) { return can_be_nudged(buffer, type); };
  if (closeness.given.rtol || closeness.given.atol ||
      std::ranges::none_of(which.buffers, is_nudged) ||
      std::ranges::any_of(which.buffers, &Buffer::is_unordered))
    return {};
  Outputs reach = expected;
  Random random(1);
  try {
    for (int nudge = 0; nudge < nudges; ++nudge) {
      buffers.run(baseline, nudged(which, inputs, type, random));
      const Outputs moved = buffers.read_outputs();
      for (std::size_t at = 0; at < reach.size(); ++at) {
        const Buffer& buffer = which.buffers[at];
        for (u64 i = 0; buffer.is_compared() && i < buffer.count; ++i)
          if (distance(buffer.type, moved[at].bytes, expected[at].bytes, i) >
              distance(buffer.type, reach[at].bytes, expected[at].bytes, i))
            store(buffer.type, reach[at].bytes, i, load(buffer.type, moved[at].bytes, i));
      }
    }
  } catch (const device::Fault&) {
    return {};
  }
  return reach;
}

Rounding weigh_rounding(const Case& which, const Inputs& inputs, const Outputs& got,
                        const Outputs& expected, const Outputs& reach, const Closeness& closeness,
                        const Difference& difference) {
  if (reach.empty()) return Rounding::not_to_blame;
  const std::size_t at = difference.buffer;
  const Type type = which.buffers[at].type;
  const auto rest = compare(which, got, with_excuses(which, got, expected, reach), closeness);
  const bool are_few = 10 * difference.count <= count_changed(type, inputs[at], expected[at].bytes);
  if (!rest) return are_few ? Rounding::explains_a_few : Rounding::swamps_it;
  const bool explains_most = rest->buffer == at && 2 * rest->count < difference.count;
  return explains_most && !are_few ? Rounding::swamps_it : Rounding::not_to_blame;
}

}  // namespace workbench::verify
