// Integers of 8 and 16 bits that share a register, and the video instructions.
#include <algorithm>

#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"

namespace workbench::interp {
namespace {

constexpr Type word = Type::b32;
using Operation = s64 (*)(s64, s64);

s64 lane(u64 bits, unsigned at, unsigned width, bool has_sign) {
  bits >>= at * width;
  return static_cast<s64>(has_sign ? sign_extend(bits, width) : bits & ones(width));
}

s64 clamp_lane(s64 number, unsigned width, bool has_sign) {
  const auto most = static_cast<s64>(ones(width - unsigned{has_sign}));
  return std::clamp(number, has_sign ? -most - 1 : 0, most);
}

bool take_sign(Form& form) { return is_signed(form.take_type({Type::u32, Type::s32})); }

Operation operation_named(std::string_view name) {
  if (name == "add") return [](s64 a, s64 b) { return a + b; };
  if (name == "sub") return [](s64 a, s64 b) { return a - b; };
  if (name == "absdiff") return [](s64 a, s64 b) { return std::abs(a - b); };
  if (name == "min") return [](s64 a, s64 b) { return std::min(a, b); };
  if (name == "max") return [](s64 a, s64 b) { return std::max(a, b); };
  if (name == "avrg") return [](s64 a, s64 b) { return (a + b + s64{a + b >= 0}) >> 1; };
  if (name == "shr") return [](s64 a, s64 b) { return a >> b; };
  return nullptr;
}

Run halves(Form& form) {
  const bool is_rectified = form.take("relu"), has_sign = is_signed(form.take_type());
  const Operation operation = operation_named(form.name);
  form.require(operation != nullptr);
  return apply(form, {word, {word, word}}, [=](u64 a, u64 b, u64, u64) {
    u64 result = 0;
    for (unsigned at = 0; at < 2; ++at) {
      const s64 part = operation(lane(a, at, 16, has_sign), lane(b, at, 16, has_sign));
      if (!is_rectified || part > 0) result |= (part & 0xffff) << 16 * at;
    }
    return result;
  });
}

Run dot_product(Form& form, unsigned count) {
  const unsigned first = count == 2 && form.choose({"lo", "hi"}) == 1 ? 2 : 0;
  const bool a_has_sign = take_sign(form), b_has_sign = take_sign(form);
  return apply(form, {word, {word, word, word}}, [=](u64 a, u64 b, u64 sum, u64) {
    for (unsigned at = 0; at < count; ++at)
      sum += lane(a, at, 32 / count, a_has_sign) * lane(b, first + at, 8, b_has_sign);
    return sum;
  });
}

Run pack(Form& form) {
  const int kind = form.choose({"u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"});
  form.require(kind >= 0 && form.take("sat") && form.take("s32"));
  const unsigned width = 16 >> kind / 2;
  Signature signature{word, {Type::s32, Type::s32}};
  if (form.take("b32")) signature.operands.push_back(word);
  return apply(form, signature, [=](u64 a, u64 b, u64 c, u64) {
    const auto fit = [&](u64 bits) {
      return clamp_lane(static_cast<s64>(bits), width, kind % 2 == 1) & ones(width);
    };
    return (c << width | fit(a)) << width | fit(b);
  });
}

// With no selectors or masks on its operands.
Run video(Form& form) {
  const unsigned count = form.name.ends_with('4') ? 4 : form.name.ends_with('2') ? 2 : 1;
  const std::string_view name = form.name.substr(1, form.name.size() - (count == 1 ? 1 : 2));
  const Operation operation = operation_named(name);
  const bool has_sign = take_sign(form), a_has_sign = take_sign(form), b_has_sign = take_sign(form);
  const bool saturates = form.take("sat"), adds = form.take("add");
  const int clamps = name == "shr" ? form.choose({"wrap", "clamp"}) : -1;
  form.require(operation != nullptr && (clamps >= 0) == (name == "shr"));
  const unsigned width = 32 / count;
  const Signature signature{word, std::vector(count > 1 || adds ? 3 : 2, word)};
  return apply(form, signature, [=](u64 a, u64 b, u64 c, u64) {
    if (clamps >= 0) b = clamps != 0 ? std::min<u64>(b, 32) : b % 32;
    u64 result = adds ? c : 0;
    for (unsigned at = 0; at < count; ++at) {
      s64 part = operation(lane(a, at, width, a_has_sign), lane(b, at, width, b_has_sign));
      if (saturates) part = clamp_lane(part, width, has_sign);
      result += adds ? part : (part & ones(width)) << width * at;
    }
    return result;
  });
}

}  // namespace

Run decode_packed(Form& form) {
  const Type type = form.instruction.types[0];
  if (type == Type::u16x2 || type == Type::s16x2) return halves(form);
  if (form.name == "dp4a" || form.name == "dp2a") return dot_product(form, form.name[2] - '0');
  if (form.name == "cvt" && form.take("pack")) return pack(form);
  if (form.name.starts_with('v') && form.name != "vote") return video(form);
  return {};
}

}  // namespace workbench::interp
