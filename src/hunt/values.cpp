#include "hunt/values.hpp"

#include "interp/value.hpp"

namespace workbench::hunt {

using interp::ones;

u64 draw_integer(Random& random, unsigned width) {
  const u64 nudge = random.below(3) - 1;
  const u64 edge = u64{1} << (8 * (1 + random.below(width / 8)) - 1);
  const u64 power = u64{1} << random.below(width);
  const u64 choices[] = {nudge,
                         nudge,
                         random.below(34),
                         0 - random.below(9),
                         edge + nudge,
                         2 * edge - 1,
                         power,
                         power + nudge,
                         0 - power,
                         (u64{1} << (width - 1)) + nudge,
                         random.next(),
                         random.next(),
                         random.next() >> random.below(64)};
  return choices[random.below(std::size(choices))] & ones(width);
}

u64 draw_float(Random& random, unsigned width) {
  const unsigned fraction_bits = width == 16 ? 10 : width == 32 ? 23 : 52;
  const u64 top = ones(width - 1 - fraction_bits), bias = top / 2;
  const u64 exponents[] = {0,
                           1,
                           top,
                           top - 1,
                           bias,
                           bias,
                           bias - 1,
                           bias + 1,
                           bias + random.below(bias + 1) % 34,
                           bias - 4 + random.below(9),
                           bias - 4 + random.below(9),
                           random.below(top)};
  const u64 fractions[] = {
      0, 0, 0, 1, ~u64{0}, random.next() << (fraction_bits - 3), random.next(), random.next()};
  const u64 exponent = exponents[random.below(std::size(exponents))];
  const u64 fraction = fractions[random.below(std::size(fractions))] & ones(fraction_bits);
  return random.below(2) << (width - 1) | exponent << fraction_bits | fraction;
}

}  // namespace workbench::hunt
