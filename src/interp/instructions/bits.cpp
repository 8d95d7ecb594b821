#include <algorithm>
#include <bit>

#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"

namespace workbench::interp {
namespace {

constexpr Type word = Type::b32;
constexpr u64 not_found = 0xffff'ffff;

u64 bit_of(u64 bits, u64 place) { return bits >> place & 1; }

Run logic(Form& form, u64 (*operation)(u64, u64), std::size_t operands) {
  const Type type = form.take_type({Type::pred, Type::b16, Type::b32, Type::b64});
  return apply(form, {type, std::vector(operands, type), 0b11, true},
               [=](u64 a, u64 b, u64, u64) { return operation(a, b) & ones(width_of(type)); });
}

Run by_table(Form& form) {
  form.take_type({word});
  return apply(form, {word, {word, word, word, word}, 0b111}, [](u64 a, u64 b, u64 c, u64 table) {
    u64 result = 0;
    for (unsigned row = 0; row < 8; ++row)
      if (bit_of(table, row) != 0)
        result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    return result;
  });
}

Run shift(Form& form, bool is_left) {
  const Type type = form.take_type();
  return apply(form, {type, {type, Type::u32}, 0b1, is_left}, [=](u64 a, u64 by, u64, u64) {
    const auto steps = std::min<u64>(by, 64);
    return static_cast<u64>(is_left ? __uint128_t{a} << steps : number_in(type, a) >> steps);
  });
}

Run funnel_shift(Form& form) {
  const int is_left = form.choose({"r", "l"}), clamps = form.choose({"wrap", "clamp"});
  form.require(is_left >= 0 && clamps >= 0 && form.take("b32"));
  return apply(form, {word, {word, word, word}, 0b11}, [=](u64 a, u64 b, u64 by, u64) {
    const u64 steps = clamps != 0 ? std::min<u64>(by, 32) : by % 32, both = b << 32 | a;
    return is_left != 0 ? both << steps >> 32 : both >> steps;
  });
}

Run permute(Form& form) {
  // For each mode, the selectors that its four choices stand for.
  static constexpr u16 modes[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const int mode = form.choose({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  form.take_type({word});
  return apply(form, {word, {word, word, word}, 0b11}, [=](u64 a, u64 b, u64 c, u64) {
    const u64 selectors = mode < 0 ? c : modes[mode][c % 4];
    u64 result = 0;
    for (unsigned at = 0; at < 4; ++at) {
      const u64 selector = selectors >> 4 * at, byte = (b << 32 | a) >> selector % 8 * 8 & 0xff;
      result |= (bit_of(selector, 3) != 0 ? bit_of(byte, 7) * 0xff : byte) << 8 * at;
    }
    return result;
  });
}

Why unless_bytes(u64 start, u64 length) {
  return (start | length) > 0xff ? Why::bad_operand : Why::none;
}

Run extract_field(Form& form) {
  const Type type = form.take_type({Type::u32, Type::u64, Type::s32, Type::s64});
  return apply(form, {type, {type, word, word}, 0b1}, [=](u64 a, u64 b, u64 c, u64) {
    const u64 start = b & 0xff, length = c & 0xff, top = width_of(type) - 1;
    const u64 fill =
        is_signed(type) && length != 0 ? bit_of(a, std::min(start + length - 1, top)) : 0;
    u64 result = 0;
    for (u64 at = 0; at <= top; ++at)
      result |= (at < length && start + at <= top ? bit_of(a, start + at) : fill) << at;
    return Outcome(result, unless_bytes(b, c));
  });
}

Run insert_field(Form& form) {
  const Type type = form.take_type({Type::b32, Type::b64});
  return apply(form, {type, {type, type, word, word}, 0b11}, [](u64 a, u64 b, u64 c, u64 d) {
    const u64 start = c & 0xff, mask = start < 64 ? ones(d & 0xff) << start : 0;
    return Outcome((b & ~mask) | (a << start % 64 & mask), unless_bytes(c, d));
  });
}

Run find_top_bit(Form& form) {
  const bool wants_shift = form.take("shiftamt");
  const Type type = form.take_type({Type::u32, Type::u64, Type::s32, Type::s64});
  return apply(form, {word, {type}}, [=](u64 a, u64, u64, u64) {
    const u64 length = std::bit_width(number_in(type, a) < 0 ? ~a : a);
    return length == 0 ? not_found : wants_shift ? width_of(type) - length : length - 1;
  });
}

Run find_nth_bit(Form& form) {
  form.take_type({word});
  return apply(form, {word, {word, word, Type::s32}},
               [](u64 mask, u64 base, u64 c, u64) -> Outcome {
                 const auto offset = static_cast<s64>(c);
                 if (base > 31) return {not_found, Why::bad_operand};
                 if (offset == 0) return bit_of(mask, base) != 0 ? base : not_found;
                 s64 left = std::abs(offset);
                 for (u64 at = base; at<32; offset> 0 ? ++at : --at)
                   if (bit_of(mask, at) != 0 && --left == 0) return at;
                 return not_found;
               });
}

Run count(Form& form, bool leading_zeros) {
  const Type type = form.take_type({Type::b32, Type::b64});
  return apply(form, {word, {type}}, [=](u64 a, u64, u64, u64) -> u64 {
    return leading_zeros ? width_of(type) - std::bit_width(a) : std::popcount(a);
  });
}

Run reverse(Form& form) {
  const Type type = form.take_type({Type::b32, Type::b64});
  return apply(form, {type, {type}, 0b1}, [=](u64 a, u64, u64, u64) {
    u64 result = 0;
    for (unsigned at = 0; at < width_of(type); ++at) result = result << 1 | bit_of(a, at);
    return result;
  });
}

Run mask_or_extend(Form& form, bool extends) {
  const int clamps = form.choose({"wrap", "clamp"});
  const Type type = form.take_type({word, Type::u32, Type::s32});
  form.require(clamps >= 0);
  return apply(form, {type, {word, word}, extends}, [=](u64 a, u64 b, u64, u64) -> u64 {
    const auto limit = [&](u64 bits) { return clamps != 0 ? std::min<u64>(bits, 32) : bits % 32; };
    if (!extends) return ones(limit(b)) << limit(a);
    return is_signed(type) && limit(b) != 0 ? sign_extend(a, limit(b)) : a & ones(limit(b));
  });
}

}  // namespace

Run decode_bits(Form& form) {
  const std::string_view name = form.name;
  if (name == "and")
    return logic(
        form, [](u64 a, u64 b) { return a & b; }, 2);
  if (name == "or")
    return logic(
        form, [](u64 a, u64 b) { return a | b; }, 2);
  if (name == "xor")
    return logic(
        form, [](u64 a, u64 b) { return a ^ b; }, 2);
  if (name == "not")
    return logic(
        form, [](u64 a, u64) { return ~a; }, 1);
  if (name == "cnot") {
    const Type type = form.take_type({Type::b16, Type::b32, Type::b64});
    return apply(form, {type, {type}}, [](u64 a, u64, u64, u64) { return u64{a == 0}; });
  }
  if (name == "lop3") return by_table(form);
  if (name == "shl" || name == "shr") return shift(form, name == "shl");
  if (name == "shf") return funnel_shift(form);
  if (name == "prmt") return permute(form);
  if (name == "bfe") return extract_field(form);
  if (name == "bfi") return insert_field(form);
  if (name == "bfind") return find_top_bit(form);
  if (name == "fns") return find_nth_bit(form);
  if (name == "clz" || name == "popc") return count(form, name == "clz");
  if (name == "brev") return reverse(form);
  if (name == "bmsk" || name == "szext") return mask_or_extend(form, name == "szext");
  return {};
}

}  // namespace workbench::interp
