#pragma once

#include "interp/form.hpp"

// Instructions that compute one integer from up to four.
namespace workbench::interp {

struct Outcome {
  Outcome(u64 result, Why reason = Why::none) : bits(result), why(reason) {}

  u64 bits;
  Why why;  // if it is not the only one allowed
};

// Operands come extended to 64 bits, as their types say.
using Formula = std::function<Outcome(u64, u64, u64, u64)>;

struct Signature {
  Type result;
  std::vector<Type> operands;
  // A bit for each operand of which no more than one bit has a say in any bit of the result. Where
  // only those are loose, the rest of the result stays fixed.
  unsigned bitwise = 0;
  bool ignores_overflow = false;  // the low 16 bits of the result need only those of the operands
  unsigned pointers = 0;  // a bit for each operand that, as an address, makes the result one
};

// Takes the result and the operands from the form.
Run apply(Form& form, Signature signature, Formula formula);

// To the type's least and greatest value.
u64 clamp_to(Type type, __int128_t number);
// Bits that were extended as the type says, as a number.
inline __int128_t number_in(Type type, u64 bits) {
  return is_signed(type) ? __int128_t{static_cast<s64>(bits)} : __int128_t{bits};
}

}  // namespace workbench::interp
