#pragma once

#include <string_view>

#include "ptx/types.hpp"

// A value as PTX defines it: one outcome, and how far another machine may differ from that.
namespace workbench::interp {

using ptx::Type;

// Why some bits are not fixed. Where two reasons meet, the later one stays.
enum class Why : u8 {
  none,
  address,       // a variable's, or that of a place in it
  address_bits,  // anything else that is made of one, such as an address that is aligned by a mask
  nan,
  rounding,
  widening,
  negative_remainder,
  order,
  lanes,
  stale,
  machine,
  // From here on, a kernel that depends on the bits is at fault.
  bad_operand,
  absent_lane,
  division_by_zero,
  never_written,
};

constexpr bool is_of_address(Why why) { return why == Why::address || why == Why::address_bits; }
constexpr bool is_undefined(Why why) { return why >= Why::bad_operand; }
// As in "it depends on ...".
std::string_view describe(Why why);

constexpr u64 ones(unsigned width) { return width >= 64 ? ~u64{0} : (u64{1} << width) - 1; }
constexpr u64 sign_extend(u64 bits, unsigned width) {
  return static_cast<u64>(static_cast<s64>(bits << (64 - width)) >> (64 - width));
}
inline unsigned width_of(Type type) { return type == Type::pred ? 1 : 8 * size_of(type); }

struct Value {
  u64 bits = 0;
  u64 loose = 0;  // the bits that may differ
  // With a format, each float among the bits lies between those at its place in these two. Two NaNs
  // stand for any NaN, and one for anything at all.
  u64 low = 0, high = 0;
  u32 origin = 0;  // the number of the step at which the bits came loose; 0 for the present one
  Why why = Why::none;
  Type format = Type::none;
  // A 16-bit result that did not fit. A machine may keep the rest, for a later shift to find.
  bool has_overflowed = false;

  bool is_fixed() const { return loose == 0; }
  // Lets those bits differ, for that reason or for the other value's.
  void loosen(u64 mask, Why reason, u32 step = 0);
  void loosen(u64 mask, const Value& cause) {
    if (!cause.is_fixed()) loosen(mask, cause.why, cause.origin);
  }
};

inline Value open_value(u64 bits, Why why) { return {.bits = bits, .loose = ~u64{0}, .why = why}; }

Value loose_slice(const Value& whole, unsigned offset, unsigned width);
inline Value slice(const Value& whole, unsigned offset, unsigned width) {
  if (!whole.is_fixed()) return loose_slice(whole, offset, width);
  return {.bits = whole.bits >> offset & ones(width), .has_overflowed = whole.has_overflowed};
}
void insert(Value& whole, const Value& part, unsigned offset, unsigned width);

// From the width of the type to 64 bits, by its sign if it has one.
Value extend(const Value& value, Type type);

}  // namespace workbench::interp
