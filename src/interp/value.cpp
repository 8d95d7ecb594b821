#include "interp/value.hpp"

namespace workbench::interp {
namespace {

bool holds_whole_floats(Type format, unsigned offset, unsigned width) {
  return format != Type::none && (offset | width) % width_of(format) == 0;
}

}  // namespace

std::string_view describe(Why why) {
  switch (why) {
    case Why::none: return "nothing";
    case Why::address:
    case Why::address_bits: return "where a variable lies";
    case Why::nan: return "the bits of a NaN";
    case Why::rounding: return "how an approximate or fusable operation rounds";
    case Why::widening: return "a 16-bit overflow, which a machine may keep in a wider register";
    case Why::negative_remainder: return "the sign of a remainder of negative numbers";
    case Why::order: return "the order in which threads run";
    case Why::lanes: return "which lanes run together";
    case Why::stale: return "a non-coherent load of memory that the launch writes";
    case Why::machine: return "a value that differs from one machine to the next";
    case Why::bad_operand: return "an operand outside its instruction's range";
    case Why::absent_lane: return "a value from a lane that takes no part";
    case Why::division_by_zero: return "a division by zero";
    case Why::never_written: return "a value that was never written";
  }
  return {};
}

void Value::loosen(u64 mask, Why reason, u32 step) {
  if (mask == 0 || reason == Why::none) return;
  if (is_fixed() || reason > why) {
    why = reason;
    origin = step;
  }
  loose |= mask;
  format = Type::none;
}

Value loose_slice(const Value& whole, unsigned offset, unsigned width) {
  Value part = whole;
  for (u64* field : {&part.bits, &part.loose, &part.low, &part.high})
    *field = *field >> offset & ones(width);
  if (part.is_fixed()) return {.bits = part.bits};
  if (!holds_whole_floats(part.format, offset, width)) part.format = Type::none;
  return part;
}

void insert(Value& whole, const Value& part, unsigned offset, unsigned width) {
  const u64 mask = ones(width) << offset;
  const auto put = [&](u64& field, u64 bits) { field = (field & ~mask) | (bits << offset & mask); };
  put(whole.bits, part.bits);
  whole.loose &= ~mask;
  whole.has_overflowed = false;
  if ((part.loose & ones(width)) == 0) {
    if (!holds_whole_floats(whole.format, offset, width)) whole.format = Type::none;
    return;
  }
  const bool keeps_format = holds_whole_floats(part.format, offset, width) &&
                            (whole.is_fixed() || whole.format == part.format);
  whole.loosen(part.loose << offset & mask, part);
  if (!keeps_format) return;
  whole.format = part.format;
  put(whole.low, part.low);
  put(whole.high, part.high);
}

Value extend(const Value& value, Type type) {
  const unsigned width = width_of(type);
  Value wide = slice(value, 0, width);
  if (!is_signed(type)) return wide;
  if (width < 64 && wide.loose >> (width - 1) != 0) wide.format = Type::none;
  wide.bits = sign_extend(wide.bits, width);
  wide.loose = sign_extend(wide.loose, width);
  return wide;
}

}  // namespace workbench::interp
