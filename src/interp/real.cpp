#include "interp/real.hpp"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

namespace workbench::interp {
namespace {

struct Layout {
  int exponent_bits, fraction_bits;
  int padding = 0;  // unused bits below the fraction
  bool has_infinity = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  int sign_place() const { return exponent_bits + fraction_bits; }
  u64 nan() const { return ones(sign_place()); }
  // The first pattern above the finite numbers.
  u64 beyond() const { return has_infinity ? ones(exponent_bits) << fraction_bits : nan(); }
  u64 pack(u64 magnitude, bool is_negative) const {
    return (magnitude | u64{is_negative} << sign_place()) << padding;
  }
};

Layout layout_of(Type format) {
  switch (format) {
    case Type::e4m3: return {4, 3, 0, false};
    case Type::e5m2: return {5, 2};
    case Type::f16: return {5, 10};
    case Type::bf16: return {8, 7};
    case Type::tf32: return {8, 10, 13};
    case Type::f32: return {8, 23};
    default: return {11, 52};
  }
}

// Rounds significand * 2^exponent.
u64 encode_parts(Layout layout, bool is_negative, u64 significand, int exponent,
                 Rounding rounding) {
  if (significand == 0) return layout.pack(0, is_negative);
  const int top = exponent + static_cast<int>(std::bit_width(significand)) - 1;
  const int field = std::max(top + layout.bias(), 1);
  const int dropped = std::min(field - layout.bias() - layout.fraction_bits - exponent, 100);
  const bool is_outward = rounding == (is_negative ? Rounding::down : Rounding::up);
  const bool is_nearest = rounding == Rounding::nearest || rounding == Rounding::nearest_away;
  u64 kept = dropped < 0 ? significand << -dropped : dropped < 64 ? significand >> dropped : 0;
  if (dropped > 0) {
    const __uint128_t rest = significand & ones(dropped), half = __uint128_t{1} << (dropped - 1);
    const bool breaks_tie = rounding == Rounding::nearest_away || kept % 2 == 1;
    kept += is_nearest ? rest > half || (rest == half && breaks_tie) : is_outward && rest != 0;
  }
  // The leading one of a normal number adds 1 to the exponent's field.
  const u64 magnitude = (static_cast<u64>(field - 1) << layout.fraction_bits) + kept;
  const u64 limit = layout.beyond() - (is_nearest || is_outward ? 0 : 1);
  return layout.pack(std::min(magnitude, limit), is_negative);
}

// The volatile copies keep the arithmetic between the two changes of mode.
template <typename Real>
Real on_host(Operation operation, Rounding rounding, double first, double second, double third) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  const volatile Real a = static_cast<Real>(first), b = static_cast<Real>(second),
                      c = static_cast<Real>(third);
  if (rounding != Rounding::nearest) std::fesetround(modes[static_cast<int>(rounding)]);
  const volatile Real result = operation == Operation::add            ? a + b
                               : operation == Operation::multiply     ? a * b
                               : operation == Operation::multiply_add ? std::fma(a, b, c)
                               : operation == Operation::divide       ? a / b
                                                                      : std::sqrt(a);
  if (rounding != Rounding::nearest) std::fesetround(FE_TONEAREST);
  return result;
}

}  // namespace

double decode(Type format, u64 bits) {
  if (format == Type::f64) return std::bit_cast<double>(bits);
  if (format == Type::f32) return std::bit_cast<float>(static_cast<u32>(bits));
  const Layout layout = layout_of(format);
  bits >>= layout.padding;
  const u64 magnitude = bits & layout.nan();
  const double sign = (bits >> layout.sign_place() & 1) != 0 ? -1 : 1;
  if (magnitude >= layout.beyond())
    return magnitude == layout.beyond() && layout.has_infinity
               ? sign * std::numeric_limits<double>::infinity()
               : std::numeric_limits<double>::quiet_NaN();
  const int field = std::max(static_cast<int>(magnitude >> layout.fraction_bits), 1);
  const u64 significand = magnitude - (static_cast<u64>(field - 1) << layout.fraction_bits);
  return sign *
         std::ldexp(static_cast<double>(significand), field - layout.bias() - layout.fraction_bits);
}

u64 encode(Type format, double real, Rounding rounding) {
  const Layout layout = layout_of(format);
  if (std::isnan(real)) return layout.pack(layout.nan(), false);
  if (std::isinf(real)) return layout.pack(layout.beyond(), real < 0);
  const u64 bits = std::bit_cast<u64>(real);
  if (format == Type::f64) return bits;
  const int field = static_cast<int>(bits >> 52 & ones(11));
  return encode_parts(layout, std::signbit(real), (bits & ones(52)) | u64{field != 0} << 52,
                      std::max(field, 1) - 1075, rounding);
}

double round_integer_to(Type format, u64 magnitude, bool is_negative, Rounding rounding) {
  return decode(format, encode_parts(layout_of(format), is_negative, magnitude, 0, rounding));
}

double round_to_integer(double real, Rounding rounding) {
  switch (rounding) {
    case Rounding::zero: return std::trunc(real);
    case Rounding::down: return std::floor(real);
    case Rounding::up: return std::ceil(real);
    default: return std::nearbyint(real);
  }
}

double compute(Operation operation, Type format, Rounding rounding, double a, double b, double c) {
  if (format == Type::f64) return on_host<double>(operation, rounding, a, b, c);
  if (format == Type::f32) return on_host<float>(operation, rounding, a, b, c);
  // Of the two doubles around an inexact result, the odd one rounds as the result itself would.
  const auto down = on_host<double>(operation, Rounding::down, a, b, c);
  const auto up = on_host<double>(operation, Rounding::up, a, b, c);
  const bool takes_down =
      down == up ? rounding == Rounding::down : std::bit_cast<u64>(down) % 2 == 1;
  return round_to(format, takes_down ? down : up, rounding);
}

double least_normal(Type format) { return std::ldexp(1.0, 1 - layout_of(format).bias()); }

double greatest_finite(Type format) {
  const Layout layout = layout_of(format);
  return decode(format, layout.pack(layout.beyond() - 1, false));
}

bool precedes(double first, double second) {
  return first == second ? std::signbit(first) && !std::signbit(second) : first < second;
}

}  // namespace workbench::interp
