#include <algorithm>

#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"

namespace workbench::interp {
namespace {

enum Half { low, high, wide };

Type take_integer_type(Form& form) {
  return form.take_type({Type::u16, Type::u32, Type::u64, Type::s16, Type::s32, Type::s64});
}

u64 product(Type type, int half, u64 a, u64 b) {
  const __uint128_t whole =
      static_cast<__uint128_t>(number_in(type, a)) * static_cast<__uint128_t>(number_in(type, b));
  return static_cast<u64>(half == high ? whole >> width_of(type) : whole);
}

// add.cc and its kin. A GPU has one flag, which a subtraction sets where it borrows nothing, and so
// a chain that mixes the two does not do what the ISA says.
Run with_carry(Form& form, bool subtracts, bool multiplies) {
  const bool reads = form.name.ends_with('c'), writes = form.take("cc");
  const int half = multiplies ? form.choose({"lo", "hi"}) : low;
  const Type type = form.take_type({Type::u32, Type::u64, Type::s32, Type::s64});
  const Target target = form.target();
  const Source a = form.source(type), b = form.source(type);
  const Source c = multiplies ? form.source(type) : Source{};
  form.require(half >= 0);
  return [=](Thread& thread) {
    const std::array in = {extend(thread.read(a), type), extend(thread.read(b), type),
                           thread.read(c), reads ? thread.frame.carry : Value{subtracts}};
    const u64 mask = ones(width_of(type));
    const u64 first = multiplies ? product(type, half, in[0].bits, in[1].bits) : in[0].bits;
    const u64 second = multiplies ? in[2].bits : subtracts ? ~in[1].bits : in[1].bits;
    const __uint128_t sum = __uint128_t{first & mask} + (second & mask) + in[3].bits;
    Value result{static_cast<u64>(sum)};
    for (const Value& operand : in) result.loosen(~u64{0}, operand);
    if (reads && thread.frame.has_borrowed != subtracts) result.loosen(~u64{0}, Why::machine);
    thread.write(target, result);
    if (!writes) return;
    result.bits = static_cast<u64>(sum >> width_of(type));
    thread.frame.carry = result;
    thread.frame.has_borrowed = subtracts;
  };
}

Run add(Form& form, bool subtracts) {
  const bool saturates = form.take("sat");
  const Type type = take_integer_type(form);
  return apply(form, {type, {type, type}, 0, true, subtracts ? 0b01U : 0b11U},
               [=](u64 a, u64 b, u64, u64) {
                 const u64 sum = subtracts ? a - b : a + b;
                 return saturates ? clamp_to(type, static_cast<s64>(sum)) : sum;
               });
}

// Two addresses in one variable are as far apart wherever it lies.
Run subtract(Form& form) {
  Form ahead = form;
  const Run run = add(form, true);
  const Target target = ahead.target();
  const Type type = form.instruction.types[0];
  const Source a = ahead.source(type), b = ahead.source(type);
  return [=](Thread& thread) {
    const Value first = thread.read(a), second = thread.read(b);
    run(thread);
    if (lie_in_one_variable(first, second) && target.slot != Source::no_slot)
      thread.write(target, {thread.frame.slots[target.slot].bits});
  };
}

Run multiply(Form& form, bool adds, bool is_24_bits) {
  const int half = form.choose({"lo", "hi", "wide"});
  const bool saturates = form.take("sat");
  const Type type = take_integer_type(form);
  form.require(half >= 0 && (half != wide || size_of(type) < 8));
  const Type result = half == wide ? static_cast<Type>(static_cast<int>(type) + 1) : type;
  Signature signature{result, {type, type}, 0, half == low, 0b100};
  if (adds) signature.operands.push_back(result);
  return apply(form, signature, [=](u64 a, u64 b, u64 c, u64) {
    const auto cut = [&](u64 bits) {
      return is_signed(type) ? sign_extend(bits, 24) : bits & ones(24);
    };
    const u64 part =
        is_24_bits ? cut(a) * cut(b) >> (half == high ? 16 : 0) : product(type, half, a, b);
    return saturates ? clamp_to(type, static_cast<s64>(sign_extend(part, 32) + c)) : part + c;
  });
}

Run divide(Form& form, bool wants_remainder) {
  const Type type = take_integer_type(form);
  return apply(form, {type, {type, type}}, [=](u64 a, u64 b, u64, u64) -> Outcome {
    if (b == 0) return {~u64{0}, Why::division_by_zero};
    const __int128_t top = number_in(type, a), bottom = number_in(type, b);
    const auto quotient = static_cast<u64>(top / bottom), rest = static_cast<u64>(top % bottom);
    const Why overflow =
        number_in(type, clamp_to(type, top / bottom)) == top / bottom ? Why::none : Why::machine;
    if (!wants_remainder) return {quotient, overflow};
    return {rest, (top < 0 || bottom < 0) && rest != 0 ? Why::negative_remainder : overflow};
  });
}

Run extreme(Form& form, bool wants_greater) {
  const bool is_rectified = form.take("relu");
  const Type type = take_integer_type(form);
  return apply(form, {type, {type, type}}, [=](u64 a, u64 b, u64, u64) {
    const u64 chosen = (number_in(type, a) > number_in(type, b)) == wants_greater ? a : b;
    return is_rectified && number_in(type, chosen) < 0 ? 0 : chosen;
  });
}

Run negate(Form& form, bool only_negatives) {
  const Type type = form.take_type({Type::s16, Type::s32, Type::s64});
  return apply(form, {type, {type}, 0, !only_negatives}, [=](u64 a, u64, u64, u64) -> Outcome {
    const u64 result = only_negatives && static_cast<s64>(a) >= 0 ? a : 0 - a;
    return {result,
            only_negatives && type == Type::s16 && result == 0x8000 ? Why::widening : Why::none};
  });
}

Run sum_of_distances(Form& form) {
  const Type type = take_integer_type(form);
  return apply(form, {type, {type, type, type}}, [=](u64 a, u64 b, u64 c, u64) {
    return c + (number_in(type, a) < number_in(type, b) ? b - a : a - b);
  });
}

}  // namespace

Run decode_integer(Form& form) {
  const std::string_view name = form.name;
  if (name == "addc" || name == "subc" || name == "madc" || form.instruction.has(".cc"))
    return with_carry(form, name.starts_with("sub"), name.starts_with("mad"));
  if (name == "add") return add(form, false);
  if (name == "sub") return subtract(form);
  if (name == "mul" || name == "mad" || name == "mul24" || name == "mad24")
    return multiply(form, name.starts_with("mad"), name.ends_with("24"));
  if (name == "div" || name == "rem") return divide(form, name == "rem");
  if (name == "min" || name == "max") return extreme(form, name == "max");
  if (name == "neg" || name == "abs") return negate(form, name == "abs");
  if (name == "sad") return sum_of_distances(form);
  return {};
}

}  // namespace workbench::interp
