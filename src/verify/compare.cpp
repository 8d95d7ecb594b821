#include "verify/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"

namespace workbench::verify {
namespace {

using workload::Buffer;
using workload::Output;
using workload::Type;

struct Tolerance {
  double rtol = 0, atol = 0;
};

double default_rtol(Type type) {
  switch (type) {
    case Type::e4m3: return 0.125;
    case Type::e5m2: return 0.25;
    case Type::f16: return 2e-3;
    case Type::bf16: return 1.6e-2;
    case Type::f32: return 1e-5;
    default: return 1e-12;
  }
}

// The median size of the finite values other than 0. Unlike the largest, a few outliers cannot
// stretch it until everything else passes. A large buffer's is that of a sample.
double typical_size(Type type, const Output& output) {
  constexpr u64 sample = 1 << 22;
  std::vector<double> sizes;
  Random random(1);
  const u64 count = output.bytes.size() / size_of(type);
  const auto size_at = [&](u64 i) {
    const double size = std::abs(float_value(type, load(type, output.bytes, i)));
    return output.is_written(i) && std::isfinite(size) ? size : 0;
  };
  const auto draw = [&](u64 end) {
    return static_cast<u64>(random.unit() * static_cast<double>(end));
  };
  // Where most elements count, it is enough to look at some.
  for (u64 drawn = 0; count > 4 * sample && drawn < sample / 4; ++drawn)
    if (const double size = size_at(draw(count)); size != 0) sizes.push_back(size);
  const bool is_sampled = sizes.size() > sample / 64;
  if (!is_sampled) sizes.clear();
  for (u64 i = 0, seen = 0; !is_sampled && i < count; ++i) {
    throw_if_interrupted_at(i);
    const double size = size_at(i);
    if (size == 0) continue;
    if (++seen <= sample)
      sizes.push_back(size);
    else if (const u64 slot = draw(seen); slot < sample)
      sizes[slot] = size;
  }
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  return *middle;
}

// A sum that cancels to almost nothing keeps the rounding errors of its terms, so atol follows the
// size of the other elements. A fixed atol would pass any output that is small throughout.
Tolerance tolerance_for(Type type, const Output& expected, const Closeness& closeness,
                        double terms) {
  const workload::Tolerance& rules = closeness.given;
  constexpr double most_narrow_slack = 2;
  const double slack =
      size_of(type) >= 4 ? closeness.slack : std::min(closeness.slack, most_narrow_slack);
  const double rtol = rules.rtol.value_or(slack * default_rtol(type));
  if (rules.atol || rtol == 0) return {rtol, rules.atol.value_or(0)};
  // Rounding errors add up like a random walk, so very long sums need room by their terms' root.
  constexpr double root_per_rtol = 20;
  const double long_sums =
      size_of(type) >= 4 && !rules.rtol ? std::max(4.0, std::sqrt(terms) / root_per_rtol) : 1;
  constexpr double noise_margin = 8;
  const double typical =
      closeness.typical_size ? *closeness.typical_size : typical_size(type, expected);
  return {rtol, std::max({long_sums * rtol * typical, noise_margin * expected.noise,
                          type == Type::f64 ? 1e-7 * closeness.least_atol : closeness.least_atol})};
}

bool floats_agree(double got, double expected, Tolerance tolerance) {
  if (std::isnan(got) || std::isnan(expected)) return std::isnan(got) && std::isnan(expected);
  if (std::isinf(got) || std::isinf(expected)) return got == expected;
  return std::abs(got - expected) <= tolerance.atol + tolerance.rtol * std::abs(expected);
}

// The written elements by rising value, then the others.
Output sorted(Type type, const Output& output) {
  const u64 count = output.bytes.size() / size_of(type);
  std::vector<u64> values;
  values.reserve(count);
  for (u64 i = 0; i < count; ++i) {
    throw_if_interrupted_at(i);
    if (output.is_written(i)) values.push_back(load(type, output.bytes, i));
  }
  u64 looks = 0;
  const u64 sign = all_bits(type) / 2 + 1;
  std::ranges::sort(values, {}, [&](u64 bits) {
    throw_if_interrupted_at(++looks);
    if (is_float(type) && (bits & sign) != 0) return ~bits & all_bits(type);
    return is_float(type) || is_signed(type) ? bits ^ sign : bits;
  });

  Output result{Bytes(output.bytes.size()), std::vector(count, true), output.noise};
  for (u64 i = 0; i < values.size(); ++i) {
    throw_if_interrupted_at(i);
    store(type, result.bytes, i, values[i]);
    result.unwritten[i] = false;
  }
  return result;
}

std::string describe_element(Type type, const Output& output, u64 index) {
  if (!output.is_written(index)) return "nothing written";
  return format_element(type, load(type, output.bytes, index));
}

std::optional<Difference> compare_buffer(const Buffer& buffer, const Output& got,
                                         const Output& expected, const Closeness& closeness,
                                         u64 longest_input) {
  if (got.bytes == expected.bytes && got.unwritten == expected.unwritten) return std::nullopt;
  const Type type = buffer.type;
  const double terms = static_cast<double>(std::min(longest_input, closeness.most_read)) /
                       static_cast<double>(buffer.count);
  const bool is_tolerant = is_float(type) && !closeness.is_bitwise;
  const Tolerance tolerance =
      is_tolerant ? tolerance_for(type, expected, closeness, terms) : Tolerance{};
  const auto agree = [&](u64 i) {
    if (!got.is_written(i) || !expected.is_written(i))
      return got.is_written(i) == expected.is_written(i);
    const u64 ours = load(type, got.bytes, i), theirs = load(type, expected.bytes, i);
    return ours == theirs || (is_tolerant && floats_agree(float_value(type, ours),
                                                          float_value(type, theirs), tolerance));
  };

  Difference difference{.fills_gaps = true};
  u64 written = 0, got_end = 0, expected_end = 0;
  std::mutex mutex;
  parallel_for_pieces(buffer.count, 1 << 20, [&](u64 begin, u64 end) {
    u64 total = 0, own = 0, own_end = 0, other_end = 0, wrong = 0, first = 0;
    bool fills_gaps = true;
    for (u64 i = begin; i < end; ++i) {
      if (got.is_written(i) || expected.is_written(i)) ++total;
      if (got.is_written(i)) ++own, own_end = i + 1;
      if (expected.is_written(i)) other_end = i + 1;
      if (agree(i)) continue;
      if (wrong++ == 0) first = i;
      fills_gaps &= !expected.is_written(i);
    }
    const std::scoped_lock lock(mutex);
    if (wrong > 0 && (difference.count == 0 || first < difference.index)) difference.index = first;
    difference.count += wrong;
    difference.total += total;
    difference.fills_gaps &= fills_gaps;
    written += own;
    got_end = std::max(got_end, own_end);
    expected_end = std::max(expected_end, other_end);
  });
  const double strays = is_float(type) ? closeness.stray_share : 0;
  if (static_cast<double>(difference.count) <= strays * static_cast<double>(difference.total))
    return std::nullopt;
  difference.fills_gaps &=
      written == buffer.count || (written == got_end && difference.index < expected_end);
  difference.got = describe_element(type, got, difference.index);
  difference.expected = describe_element(type, expected, difference.index);
  if (is_tolerant)
    difference.tolerance = fmt::format("rtol {:.2g}, atol {:.2g}", tolerance.rtol, tolerance.atol);
  return difference;
}

// One part of a captured allocation. What neither side changed plays no part, as it may belong to
// some other tensor.
struct PartComparison {
  ByteSpan got, expected, before;
  const Closeness& closeness;
  u64 longest_input;

  // A small update lies within the tolerance of the old value. Rounding may swallow one of a few
  // last bits, but not a larger one, nor several in a row.
  void mark_missed_updates(Type type, u64 count, Output& ours) const {
    constexpr u64 few_bits = 4, many_bits = 256, least_run = 8;
    for (u64 i = 0, run = 0; i < count; ++i) {
      throw_if_interrupted_at(i);
      const u64 old = load(type, before, i), wanted = load(type, expected, i);
      const u64 moved = std::max(old, wanted) - std::min(old, wanted);
      if (load(type, got, i) != old) run = 0;
      if (load(type, got, i) != old || moved <= few_bits || float_value(type, old) == 0) continue;
      if (++run < least_run && moved <= many_bits) continue;
      ours.unwritten.resize(count);
      ours.unwritten[i] = true;
    }
  }

  std::optional<Difference> as(Type type) const {
    const u64 size = size_of(type);
    u64 count = got.size() / size;
    if (!std::ranges::equal(got.subspan(count * size), expected.subspan(count * size)))
      return as(Type::u8);
    const auto is_untouched = [&](u64 i) {
      return !before.empty() && load(type, got, i) == load(type, before, i) &&
             load(type, expected, i) == load(type, before, i);
    };
    while (is_untouched(count - 1)) --count;
    const auto copy_of = [&](ByteSpan bytes) {
      return device::gather(count * size, [&](u64 offset, std::span<u8> part) {
        std::memcpy(part.data(), &bytes[offset], part.size());
      });
    };
    Output ours{copy_of(got), std::vector<bool>(before.empty() ? 0 : count)};
    for (u64 i = 0; i < count && !before.empty(); ++i)
      if (throw_if_interrupted_at(i); is_untouched(i)) ours.unwritten[i] = true;
    ours.forget_if_all_written();
    const Output theirs{copy_of(expected), ours.unwritten};
    if (is_float(type) && !before.empty() && !closeness.given.rtol && !closeness.given.atol)
      mark_missed_updates(type, count, ours);
    auto difference = compare_buffer({.type = type, .count = count}, ours, theirs, closeness,
                                     longest_input / size);
    if (!difference) return std::nullopt;
    difference->element = fmt::format("{} element {}", name_of(type), difference->index);
    difference->index *= size;
    difference->fills_gaps = false;
    return difference;
  }

  // As floats they would be subnormal or NaN, and all agree.
  bool differs_among_integers() const {
    constexpr u64 least_run = 4;
    std::atomic<bool> differs = false;
    parallel_for_pieces(got.size() / sizeof(u32), 1 << 20, [&](u64 begin, u64 end) {
      for (u64 i = begin - std::min(begin, least_run), run = 0, changed = 0; i < end; ++i) {
        const u64 word = load(Type::u32, expected, i);
        const bool is_integer = word != 0 && std::abs(s64{static_cast<s32>(word)}) < 1 << 23;
        run = is_integer ? run + 1 : 0;
        changed = is_integer ? changed + (word != load(Type::u32, got, i) ? 1 : 0) : 0;
        if (run >= least_run && changed > 0) return void(differs = true);
      }
    });
    return differs;
  }

  // Integers may follow the floats that a pointer leads to.
  std::optional<Difference> as_guessed(Type type) const {
    std::optional<Difference> difference = as(type);
    if (difference || !is_float(type) || size_of(type) < 4 || !differs_among_integers())
      return difference;
    difference = as(Type::u32);
    difference.value().plausible_type = type;
    return difference;
  }

  Difference without_type() const {
    Difference difference = as(Type::u32).value();
    for (const Type type : {Type::f32, Type::bf16, Type::f16, Type::f64, Type::e4m3, Type::e5m2})
      if (!difference.plausible_type && (size_of(type) > 1 || difference.count >= 16) && !as(type))
        difference.plausible_type = type;
    return difference;
  }
};

std::optional<Difference> compare_captured(const Buffer& buffer, const Output& got,
                                           const Output& expected, const Closeness& closeness,
                                           u64 longest_input) {
  const std::vector<workload::Part>& parts = buffer.captured->parts;
  std::optional<Difference> doubtful;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const u64 start = parts[i].offset,
              end = i + 1 < parts.size() ? parts[i + 1].offset : buffer.count;
    const auto cut = [&](const Bytes& bytes) {
      return ByteSpan(bytes).subspan(start, end - start);
    };
    const PartComparison part{cut(got.bytes), cut(expected.bytes),
                              expected.before ? cut(*expected.before) : ByteSpan(), closeness,
                              longest_input};
    if (text_of(part.got) == text_of(part.expected)) continue;
    std::optional<Difference> difference = !parts[i].type        ? part.without_type()
                                           : parts[i].is_guessed ? part.as_guessed(*parts[i].type)
                                                                 : part.as(*parts[i].type);
    if (!difference) continue;
    if (start != 0) difference->element += fmt::format(" from offset {}", start);
    difference->index += start;
    difference->argument = parts[i].argument;
    if (!difference->plausible_type) return difference;
    if (!doubtful) doubtful = difference;
  }
  return doubtful;
}

}  // namespace

std::optional<Difference> compare(const Case& which, const Outputs& got, const Outputs& expected,
                                  const Closeness& closeness,
                                  std::span<const std::size_t> ignored_buffers) {
  u64 longest_input = 0;
  for (const Buffer& buffer : which.buffers)
    if (buffer.role == workload::Role::in) longest_input = std::max(longest_input, buffer.count);
  std::optional<Difference> doubtful;
  for (std::size_t i = 0; i < which.buffers.size(); ++i) {
    const Buffer& buffer = which.buffers[i];
    if (!buffer.is_compared() || std::ranges::count(ignored_buffers, i) > 0) continue;
    auto difference =
        buffer.captured ? compare_captured(buffer, got[i], expected[i], closeness, longest_input)
        : buffer.is_unordered
            ? compare_buffer(buffer, sorted(buffer.type, got[i]), sorted(buffer.type, expected[i]),
                             closeness, longest_input)
            : compare_buffer(buffer, got[i], expected[i], closeness, longest_input);
    if (!difference) continue;
    difference->buffer = i;
    if (!buffer.captured) {
      difference->element = fmt::format("element {}", difference->index);
      difference->argument = buffer.argument;
    }
    if (!difference->plausible_type) return difference;
    if (!doubtful) doubtful = difference;
  }
  return doubtful;
}

std::string describe(const Case& which, const Difference& difference) {
  const Buffer& buffer = which.buffers[difference.buffer];
  return fmt::format("{}, {}: got {}, expected {} ({} of {} differ{}{}){}", buffer.label(),
                     difference.element, difference.got, difference.expected, difference.count,
                     difference.total, difference.tolerance.empty() ? "" : " beyond ",
                     difference.tolerance, buffer.is_unordered ? ", after sorting" : "");
}

bool is_finite(const Case& which, const Outputs& outputs) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const Buffer& buffer = which.buffers[at];
    for (u64 i = 0; buffer.is_compared() && is_float(buffer.type) && i < buffer.count; ++i)
      if (throw_if_interrupted_at(i);
          outputs[at].is_written(i) &&
          !std::isfinite(float_value(buffer.type, load(buffer.type, outputs[at].bytes, i))))
        return false;
  }
  return true;
}

double largest_gap(Type type, const Output& first, const Output& second) {
  double largest = 0;
  if (!is_float(type) || first.bytes == second.bytes) return largest;
  for (u64 i = 0; i < first.bytes.size() / size_of(type); ++i) {
    throw_if_interrupted_at(i);
    const double gap = std::abs(float_value(type, load(type, first.bytes, i)) -
                                float_value(type, load(type, second.bytes, i)));
    if (std::isfinite(gap)) largest = std::max(largest, gap);
  }
  return largest;
}

}  // namespace workbench::verify
