#include <algorithm>

#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"
#include "interp/range.hpp"

namespace workbench::interp {
namespace {

struct Conversion {
  Type to, from;
  std::optional<Rounding> rounding, integer_rounding;
  bool flushes, saturates, rectifies, stays_finite;

  Range read(const Value& value, unsigned lane) const {
    Range range = range_of(value, lane_of(from), lane);
    if (flushes && from == Type::f32) range = flush(range, from);
    if (!integer_rounding) return range;
    return map_range(range, [&](double real) { return round_to_integer(real, *integer_rounding); });
  }

  Range finish(Range range) const {
    const Type format = lane_of(to);
    if (flushes && format == Type::f32) range = flush(range, format, from == Type::f64);
    if (saturates) range = saturate(range);
    return rectifies ? clamp(range, 0, HUGE_VAL) : range;
  }

  Value float_to_float(std::span<const Value> in, std::size_t operand, unsigned lane) const {
    const Type format = lane_of(to);
    const double most = stays_finite ? greatest_finite(format) : HUGE_VAL;
    Range range = finish(map_range(read(in[operand], lane), [&](double real) {
      return round_to(format, std::clamp(real, -most, most), rounding.value_or(Rounding::nearest));
    }));
    if (format != Type::tf32) return value_of(range, format, in);
    // The bits below a tf32's own are the machine's to fill, and a NaN may have had no others.
    range.is_anything |= range.is_nan();
    for (const double end : {range.low, range.high})
      if (std::isfinite(end)) range.include(decode(Type::f32, encode(Type::f32, end) | ones(13)));
    return value_of(range, Type::f32, in);
  }

  Value float_to_integer(const Value& in) const {
    const Range range = read(in, 0);
    const auto fit = [&](double real) {
      return clamp_to(to, static_cast<__int128_t>(std::clamp(real, -0x1p65, 0x1p65)));
    };
    Value result;
    if (std::isnan(range.usual)) {
      // Editions of the ISA differ here.
      const bool is_wide = from == Type::f64 || size_of(to) == 8;
      result.bits = u64{is_wide} << (width_of(to) - 1);
      result.loosen(is_wide ? ~u64{0} : 0, Why::machine);
    } else {
      result.bits = fit(range.usual);
    }
    if (range.is_anything || (!range.is_nan() && fit(range.low) != fit(range.high)))
      result.loosen(~u64{0}, in);
    return extend(result, to);
  }

  Value integer_to_float(const Value& in) const {
    const __int128_t number = number_in(from, extend(in, from).bits);
    const double real = round_integer_to(to, static_cast<u64>(number < 0 ? -number : number),
                                         number < 0, rounding.value_or(Rounding::nearest));
    Value result = value_of(finish(Range::exactly(real)), to);
    result.loosen(ones(width_of(to)), in);
    if (in.has_overflowed) result.loosen(ones(width_of(to)), Why::widening);
    return result;
  }
};

Run between_integers(Form& form, Type to, Type from, bool saturates) {
  // The result is extended into a register that is wider than its type.
  return apply(form, {to, {from}, !saturates, !saturates && size_of(from) == 2, size_of(to) >= 4},
               [=](u64 a, u64, u64, u64) {
                 return saturates ? clamp_to(to, number_in(from, a)) : extend({a}, to).bits;
               });
}

}  // namespace

Run decode_conversion(Form& form) {
  if (form.name != "cvt") return {};
  const Conversion conversion{form.take_type(),        form.take_type(),      form.take_rounding(),
                              form.take_rounding("i"), form.take("ftz"),      form.take("sat"),
                              form.take("relu"),       form.take("satfinite")};
  const Type to = conversion.to, from = conversion.from;
  if (!is_float(to) && !is_float(from))
    return between_integers(form, to, from, conversion.saturates);
  const Target target = form.target();
  const unsigned width = width_of(lane_of(to)), lanes = width_of(to) / width;
  // Of two operands, the first gives the upper half.
  const bool has_two = lanes == 2 && lane_of(from) == from;
  const Source upper = form.source(from), lower = has_two ? form.source(from) : upper;
  return [=](Thread& thread) {
    const std::array in = {thread.read(lower), thread.read(upper)};
    if (!is_float(to)) return thread.write(target, conversion.float_to_integer(in[0]));
    if (!is_float(from)) return thread.write(target, conversion.integer_to_float(in[0]));
    Value result;
    for (unsigned lane = 0; lane < lanes; ++lane)
      insert(result, conversion.float_to_float(in, lane, has_two ? 0 : lane), lane * width, width);
    thread.write(target, result);
  };
}

}  // namespace workbench::interp
