#include "prove/operands.hpp"

#include <algorithm>
#include <array>

#include "base/random.hpp"

namespace workbench::prove {
namespace {

// The numbers that a warp's operands are made of. An integer has no exponent.
struct Element {
  int width;
  int exponent_bits;
};

constexpr std::array<Element, 8> elements = {
    {{32, 0}, {32, 0}, {16, 0}, {32, 8}, {32, 8}, {64, 11}, {16, 5}, {16, 8}}};

// Where something changes for a conversion or a sum: the ends of the integer types, of the
// significands and of the narrower formats.
constexpr std::array<int, 28> notable_powers = {
    -150, -149, -127, -126, -103, -64, -25, -24, -17, -15, -14, -10, -6, -1,
    0,    7,    8,    10,   15,   16,  23,  24,  31,  32,  52,  63,  64, 127};

int below(Random& random, int limit) { return static_cast<int>(random.below(limit)); }
int within(Random& random, int radius) { return below(random, 2 * radius + 1) - radius; }

u64 low_bits(int count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

// Patterns that reach carries, ties and shift limits far more often than uniform bits do.
u64 pattern(Random& random, int width) {
  const u64 bits = random.next();
  const u64 tail = low_bits(below(random, width));
  const auto nudge = static_cast<u64>(within(random, 1));
  switch (below(random, 10)) {
    case 0: return 0;
    case 1: return nudge;
    case 2: return (u64{1} << (width - 1)) + nudge;
    case 3: return tail + 1 + nudge;
    case 4: return static_cast<u64>(within(random, 70));
    case 5: return bits & ~tail;
    case 6: return bits | tail;
    case 7: return bits & tail;
    default: return bits;
  }
}

int notable_exponent(Random& random, Element element) {
  const int top = (1 << element.exponent_bits) - 1;
  switch (below(random, 8)) {
    case 0: return std::max(0, within(random, 2));
    case 1: return std::min(top, top + within(random, 2));
    case 2: return below(random, top);
    case 3:
    case 4: return top / 2 + within(random, 4);
    default: break;
  }
  const int power = notable_powers.at(random.below(notable_powers.size()));
  return std::clamp(top / 2 + power, 0, top);
}

// A warp's floats either roam, or stay finite and near one exponent, so that sums cancel and
// dot products are not all NaN.
struct Theme {
  Element element;
  bool clustered = false;
  int centre = 0;
  int spread = 0;
};

Theme choose_theme(Random& random) {
  Theme theme{elements.at(random.below(elements.size()))};
  if (theme.element.exponent_bits == 0) return theme;
  theme.clustered = below(random, 2) == 0;
  theme.centre = notable_exponent(random, theme.element);
  theme.spread = 1 << below(random, 5);
  return theme;
}

u64 number(Random& random, const Theme& theme) {
  const auto [width, exponent_bits] = theme.element;
  if (exponent_bits == 0) return pattern(random, width) & low_bits(width);
  const int fraction_bits = width - 1 - exponent_bits;
  const int exponent = theme.clustered ? std::clamp(theme.centre + within(random, theme.spread), 0,
                                                    (1 << exponent_bits) - 2)
                                       : notable_exponent(random, theme.element);
  const u64 sign = random.next() & 1;
  return sign << (width - 1) | static_cast<u64>(exponent) << fraction_bits |
         (pattern(random, fraction_bits) & low_bits(fraction_bits));
}

// Two registers' worth of numbers, at times the previous pair again or nearly so.
u64 next_pair(Random& random, const Theme& theme, u64 previous) {
  const int width = theme.element.width;
  const bool echo = previous != 0 && below(random, 8) == 0;
  u64 pair = 0;
  for (int at = 0; at < 64; at += width) {
    if (!echo) {
      pair |= number(random, theme) << at;
      continue;
    }
    const u64 flips = random.next() & (u64{1} << (width - 1) | 1);
    pair |= (((previous >> at) ^ flips) & low_bits(width)) << at;
  }
  return pair;
}

}  // namespace

std::vector<u64> make_operands(u64 seed, std::size_t sets, std::size_t pairs) {
  Random random(seed);
  std::vector<u64> operands;
  operands.reserve(sets * (pairs + 1));
  Theme theme{};
  for (std::size_t set = 0; set < sets; ++set) {
    if (set % 32 == 0) theme = choose_theme(random);
    u64 pair = 0;
    for (std::size_t i = 0; i < pairs; ++i) {
      pair = next_pair(random, theme, pair);
      operands.push_back(pair);
    }
    operands.push_back(random.next());  // the predicates
  }
  return operands;
}

}  // namespace workbench::prove
