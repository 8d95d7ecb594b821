#include "workload/inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/random.hpp"

namespace workbench::workload {
namespace {

// 0, 1, the limits with and without a sign, and their neighbours, in a field of that many bits.
u64 boundary(Random& random, unsigned bits) {
  const u64 sign = u64{1} << (bits - 1), ones = sign | (sign - 1);
  const std::array<u64, 9> values = {0, 1, 2, ones, ones - 1, sign, sign + 1, sign - 1, sign - 2};
  return values[random.below(values.size())];
}

// Packed arithmetic and carry chains go wrong at the boundaries of bytes, halves and words.
u64 boundaries_in_parts(Random& random, unsigned bits) {
  const unsigned part_bits = std::min(bits, 8U << random.below(3));
  u64 value = 0;
  for (unsigned at = 0; at < bits; at += part_bits) {
    const u64 part =
        random.below(4) == 0 ? random.next() >> (64 - part_bits) : boundary(random, part_bits);
    value |= part << at;
  }
  return value;
}

u64 any_integer(Random& random, unsigned bits) {
  switch (random.below(8)) {
    case 0: return boundary(random, bits);
    case 1:
    case 2: return boundaries_in_parts(random, bits);
    case 3: {
      const u64 power = u64{1} << random.below(bits);
      return power + random.below(3) - 1;
    }
    case 4: return random.below(141) - 70;  // shift counts and small factors, of either sign
    default: return random.next();
  }
}

u64 integer_within(Random& random, Type type, Range range) {
  const auto low = static_cast<u64>(integer_value(type, range.low));
  const auto high = static_cast<u64>(integer_value(type, range.high));
  if (random.below(16) == 0) return random.below(2) == 0 ? low : high;
  return low + random.below(high - low + 1);
}

// The loop is compiled for each size, so that it holds no choice of one.
template <typename NextBits>
Bytes filled(const Buffer& buffer, NextBits next_bits) {
  Bytes bytes(buffer.size_bytes());
  const auto fill = [&, start = bytes.data(), count = buffer.count](auto element) {
    for (u64 i = 0; i < count; ++i) {
      element = static_cast<decltype(element)>(next_bits());
      std::memcpy(start + i * sizeof element, &element, sizeof element);
    }
  };
  switch (size_of(buffer.type)) {
    case 1: fill(u8{}); break;
    case 2: fill(u16{}); break;
    case 4: fill(u32{}); break;
    default: fill(u64{});
  }
  return bytes;
}

Bytes floats(const Buffer& buffer, Random random) {
  const Type type = buffer.type;
  const double low = buffer.range ? float_value(type, buffer.range->low) : -2;
  const double high = buffer.range ? float_value(type, buffer.range->high) : 2;
  const double largest = std::max(std::abs(low), std::abs(high));
  const bool spans_zero = low <= 0 && high >= 0;
  const double smallest =
      spans_zero ? float_value(type, 1) : std::min(std::abs(low), std::abs(high));
  // Over many orders of magnitude, an even spread would give nothing but the largest.
  constexpr double wide = 1e6;
  if (largest < wide * (spans_zero ? 1 : smallest))
    return filled(buffer,
                  [=]() mutable { return float_bits(type, std::lerp(low, high, random.unit())); });

  return filled(buffer, [&, from = std::log2(smallest), to = std::log2(largest)] {
    if (random.below(4) != 0) {
      const double size = std::exp2(std::lerp(from, to, random.unit()));
      const double value = high <= 0 || (low < 0 && random.below(2) == 0) ? -size : size;
      if (value >= low && value <= high) return float_bits(type, value);
    }
    return float_bits(type, std::lerp(low, high, random.unit()));
  });
}

void scatter_infinities(const Buffer& buffer, Bytes& bytes, Random random) {
  const u64 infinity =
      float_bits(buffer.type, buffer.pattern == Pattern::plus_infinity ? INFINITY : -INFINITY);
  for (u64 i = 0; i < buffer.count; ++i)
    if (random.below(8) == 0) store(buffer.type, bytes, i, infinity);
}

Bytes distinct_integers(const Buffer& buffer, Random random) {
  std::array<u64, 16> group{};
  return filled(buffer, [&, index = u64{0}]() mutable {
    if (index % group.size() == 0) {
      std::iota(group.begin(), group.end(), index);
      for (std::size_t i = group.size() - 1; i > 0; --i)
        std::swap(group[i], group[random.below(i + 1)]);
    }
    return group[index++ % group.size()];
  });
}

Bytes ascending_integers(const Buffer& buffer, Random random) {
  const Range steps = buffer.range.value_or(Range{0, 3});
  return filled(buffer, [&, sum = u64{0}]() mutable {
    return std::exchange(sum, sum + integer_within(random, buffer.type, steps));
  });
}

// Successive seeds continue one sequence. Its period is prime, so that a kernel which reads only
// every nth element meets every value too. The key changes now and then, so that the values meet
// other neighbours, and other values in the rest of the element and in the other buffers.
Bytes swept_integers(const Buffer& buffer, u64 seed, u64 stream) {
  constexpr u64 period = 65537, elements_for_a_key = 8 * period;
  u64 factor = 0, addend = 0, mask = 0;
  return filled(buffer, [&, at = seed * buffer.count]() mutable {
    if (factor == 0 || at % elements_for_a_key == 0) {
      Random key(Random(Random(stream).next() + at / elements_for_a_key).next());
      factor = 1 + key.below(period - 1);
      addend = key.below(period);
      mask = key.next();
    }
    u64 bits = (at++ % period * factor + addend) % period & 0xffff;
    // One-to-one on 16 bits. Without it, neighbours would always differ by the same amount.
    bits = (bits ^ bits >> 8) * 0x88b5 & 0xffff;
    return (bits ^ bits >> 7) * 0x0001'0001'0001'0001 ^ mask;
  });
}

// The parameter's position, and in the upper half how many buffers came before this one in the same
// position. That goes by the launches, not by the list of buffers, whose order flags cannot repeat.
u64 stream_of(const Case& which, std::size_t buffer) {
  const u32 position = which.buffers[buffer].argument;
  std::vector<std::size_t> order;
  const auto meet = [&](std::size_t other) {
    if (which.buffers[other].argument == position && std::ranges::count(order, other) == 0)
      order.push_back(other);
  };
  for (const auto* launches : {&which.launches, &which.baseline_launches})
    for (const Launch& launch : *launches)
      for (const Argument& argument : launch.arguments)
        for (const Field& field : argument.fields)
          if (field.buffer) meet(*field.buffer);
  for (std::size_t other = 0; other <= buffer; ++other) meet(other);
  return position + (static_cast<u64>(std::ranges::find(order, buffer) - order.begin()) << 32);
}

}  // namespace

Bytes initial_content(const Case& which, std::size_t index) {
  const Buffer& buffer = which.buffers[index];
  if (buffer.given) return *buffer.given;
  if (buffer.is_poisoned()) return poisoned(buffer, 0);

  const u64 stream = stream_of(which, index);
  Random random(Random(Random(which.seed).next() + stream).next());
  const Type type = buffer.type;
  if (is_float(type)) {
    Bytes bytes = floats(buffer, random);
    if (buffer.pattern == Pattern::minus_infinity || buffer.pattern == Pattern::plus_infinity)
      scatter_infinities(buffer, bytes, Random(random.next()));
    return bytes;
  }
  if (type == Type::boolean)
    return filled(buffer, [&, range = buffer.range.value_or(Range{0, 1})] {
      return integer_within(random, type, range);
    });
  if (buffer.pattern == Pattern::distinct) return distinct_integers(buffer, random);
  if (buffer.pattern == Pattern::ascending) return ascending_integers(buffer, random);
  if (buffer.pattern == Pattern::sweep) return swept_integers(buffer, which.seed, stream);
  if (buffer.range)
    return filled(buffer, [&] { return integer_within(random, type, *buffer.range); });
  return filled(buffer, [&] { return any_integer(random, 8 * size_of(type)); });
}

std::vector<Bytes> initial_contents(const Case& which) {
  std::vector<Bytes> contents;
  for (std::size_t i = 0; i < which.buffers.size(); ++i)
    contents.push_back(initial_content(which, i));
  return contents;
}

u64 poison_bits(Type type, int which) {
  // These are the only NaNs that e4m3 has.
  if (is_float(type) && size_of(type) == 1) return which == 0 ? 0xff : 0x7f;
  const u64 pattern = (which == 0 ? 0xa5c3'96d2'b4e1'8d9b : 0x5a3c'692d'4b1e'7264) & all_bits(type);
  return is_float(type) ? pattern | float_bits(type, INFINITY) : pattern;
}

Bytes poisoned(const Buffer& buffer, int which) {
  return filled(buffer, [bits = poison_bits(buffer.type, which)] { return bits; });
}

}  // namespace workbench::workload
