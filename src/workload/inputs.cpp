#include "workload/inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "workload/draw_index.hpp"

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

// The draws that `any_integer` takes.
DrawIndex::Lengths draws_of_any_integer(unsigned bits) {
  DrawIndex::Lengths lengths;
  lengths.fill({2, 2, 2});
  lengths[3].fill(3);
  for (unsigned size = 0; size < 3; ++size)
    lengths[1][size] = lengths[2][size] = 2 + 2 * bits / std::min(bits, 8U << size);
  return lengths;
}

// It takes two draws.
u64 integer_within(Random& random, Type type, Range range) {
  const auto low = static_cast<u64>(integer_value(type, range.low));
  const auto high = static_cast<u64>(integer_value(type, range.high));
  if (random.below(16) == 0) return random.below(2) == 0 ? low : high;
  return low + random.below(high - low + 1);
}

// The loop is compiled for each size, so that it holds no choice of one.
template <typename NextBits>
void fill(Type type, std::span<u8> bytes, NextBits& next_bits) {
  const auto fill_with = [&, start = bytes.data(), size = bytes.size()](auto element) {
    auto next = next_bits;  // in registers, where the stores cannot reach it
    for (u64 at = 0; at < size; at += sizeof element) {
      element = static_cast<decltype(element)>(next());
      std::memcpy(start + at, &element, sizeof element);
    }
  };
  switch (size_of(type)) {
    case 1: fill_with(u8{}); break;
    case 2: fill_with(u16{}); break;
    case 4: fill_with(u32{}); break;
    default: fill_with(u64{});
  }
}

// `start_at(index)` gives a function that makes the elements from that one on.
template <typename StartAt>
Content generated(const Buffer& buffer, StartAt start_at) {
  return {buffer.size_bytes(), [start_at, type = buffer.type](u64 offset, std::span<u8> piece) {
            auto next_bits = start_at(offset / size_of(type));
            fill(type, piece, next_bits);
          }};
}

// For elements that can only be made in order. The function keeps its state elsewhere.
template <typename NextBits>
Content generated_at_once(const Buffer& buffer, NextBits next_bits) {
  return device::gather(buffer.size_bytes(),
                        [&](u64, std::span<u8> part) { fill(buffer.type, part, next_bits); });
}

Content floats(const Buffer& buffer, Random random) {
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
    return generated(buffer, [=](u64 first) {
      return [=, draws = random.after(first)]() mutable {
        return float_bits(type, std::lerp(low, high, draws.unit()));
      };
    });

  return generated_at_once(buffer, [&, from = std::log2(smallest), to = std::log2(largest)] {
    if (random.below(4) != 0) {
      const double size = std::exp2(std::lerp(from, to, random.unit()));
      const double value = high <= 0 || (low < 0 && random.below(2) == 0) ? -size : size;
      if (value >= low && value <= high) return float_bits(type, value);
    }
    return float_bits(type, std::lerp(low, high, random.unit()));
  });
}

Content with_infinities(const Buffer& buffer, const Content& finite, Random random) {
  const Type type = buffer.type;
  const u64 infinity =
      float_bits(type, buffer.pattern == Pattern::plus_infinity ? INFINITY : -INFINITY);
  return {finite.size(), [=](u64 offset, std::span<u8> piece) {
            finite.copy(offset, piece);
            Random draws = random.after(offset / size_of(type));
            for (u64 i = 0; i < piece.size() / size_of(type); ++i)
              if (draws.below(8) == 0) store(type, piece, i, infinity);
          }};
}

Content any_integers(const Buffer& buffer, Random random) {
  const unsigned bits = 8 * size_of(buffer.type);
  if (buffer.size_bytes() <= Content::small_bytes)
    return generated_at_once(buffer, [&] { return any_integer(random, bits); });
  const auto index = std::make_shared<DrawIndex>(random, draws_of_any_integer(bits));
  return generated(buffer, [=](u64 first) {
    return [bits, draws = index->at(first)]() mutable { return any_integer(draws, bits); };
  });
}

Content integers_within(const Buffer& buffer, Random random, Range range) {
  return generated(buffer, [=, type = buffer.type](u64 first) {
    return [=, draws = random.after(2 * first)]() mutable {
      return integer_within(draws, type, range);
    };
  });
}

Content distinct_integers(const Buffer& buffer, Random random) {
  static constexpr std::size_t size = 16;
  return generated(buffer, [=](u64 first) {
    return [index = first, draws = random.after(first / size * (size - 1)),
            group = std::array<u64, size>{}]() mutable {
      if (index % size == 0) {
        std::iota(group.begin(), group.end(), index);
        for (std::size_t i = size - 1; i > 0; --i) std::swap(group[i], group[draws.below(i + 1)]);
      }
      return group[index++ % size];
    };
  });
}

Content ascending_integers(const Buffer& buffer, Random random) {
  const Range steps = buffer.range.value_or(Range{0, 3});
  u64 sum = 0;
  return generated_at_once(
      buffer, [&] { return std::exchange(sum, sum + integer_within(random, buffer.type, steps)); });
}

// Successive seeds continue one sequence. Its period is prime, so that a kernel which reads only
// every nth element meets every value too. The key changes now and then, so that the values meet
// other neighbours, and other values in the rest of the element and in the other buffers.
Content swept_integers(const Buffer& buffer, u64 seed, u64 stream) {
  constexpr u64 period = 65537, elements_for_a_key = 8 * period;
  return generated(buffer, [stream, start = seed * buffer.count](u64 first) {
    return [stream, at = start + first, factor = u64{0}, addend = u64{0}, mask = u64{0}]() mutable {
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
    };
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

Content initial_content(const Case& which, std::size_t index) {
  const Buffer& buffer = which.buffers[index];
  if (buffer.given) return Content(buffer.given);
  if (buffer.is_poisoned()) return poisoned(buffer, 0);

  const u64 stream = stream_of(which, index);
  Random random(Random(Random(which.seed).next() + stream).next());
  const Type type = buffer.type;
  if (is_float(type)) {
    const Content finite = floats(buffer, random);
    const bool has_infinities =
        buffer.pattern == Pattern::minus_infinity || buffer.pattern == Pattern::plus_infinity;
    return has_infinities ? with_infinities(buffer, finite, Random(random.next())) : finite;
  }
  if (type == Type::boolean)
    return integers_within(buffer, random, buffer.range.value_or(Range{0, 1}));
  if (buffer.pattern == Pattern::distinct) return distinct_integers(buffer, random);
  if (buffer.pattern == Pattern::ascending) return ascending_integers(buffer, random);
  if (buffer.pattern == Pattern::sweep) return swept_integers(buffer, which.seed, stream);
  if (buffer.range) return integers_within(buffer, random, *buffer.range);
  return any_integers(buffer, random);
}

Inputs initial_contents(const Case& which) {
  Inputs contents;
  for (std::size_t i = 0; i < which.buffers.size(); ++i)
    contents.push_back(initial_content(which, i));
  return contents;
}

u64 ElementReader::operator()(u64 index) {
  if (const Bytes* stored = content_.stored()) return load(type_, *stored, index);
  const u64 offset = index * size_of(type_), start = offset - offset % Content::piece_bytes;
  Bytes& piece = pieces_[start];
  if (piece.empty()) {
    piece.resize(Content::piece_bytes);
    content_.copy(start, piece);
  }
  return load(type_, ByteSpan(piece).subspan(offset - start), 0);
}

u64 poison_bits(Type type, int which) {
  // These are the only NaNs that e4m3 has.
  if (is_float(type) && size_of(type) == 1) return which == 0 ? 0xff : 0x7f;
  const u64 pattern = (which == 0 ? 0xa5c3'96d2'b4e1'8d9b : 0x5a3c'692d'4b1e'7264) & all_bits(type);
  return is_float(type) ? pattern | float_bits(type, INFINITY) : pattern;
}

Content poisoned(const Buffer& buffer, int which) {
  const u64 repeated = poison_bits(buffer.type, which) * (~u64{0} / all_bits(buffer.type));
  return {buffer.size_bytes(), [repeated](u64, std::span<u8> piece) {
            std::memcpy(piece.data(), &repeated, std::min(sizeof repeated, piece.size()));
            for (u64 done = sizeof repeated; done < piece.size(); done *= 2)
              std::memcpy(&piece[done], piece.data(), std::min(done, piece.size() - done));
          }};
}

}  // namespace workbench::workload
