#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace workbench::ptx {

// What an instruction does, as closely as any analysis needs to know.
enum class Action : u8 {
  // These compute a result from their other operands, and have no further effect.
  move,
  select,  // one of operands 1 and 2
  convert,
  convert_address,
  add,
  subtract,
  multiply,
  multiply_add,  // operand 3 is added
  divide,
  remainder,
  extreme,  // min and max
  negate,
  shift_left,
  shift_right,
  mask,     // and
  combine,  // or, xor
  permute,  // the bytes of operands 1 and 2
  compare,
  shuffle,  // another lane's operand 1
  matrix,
  compute,  // any other

  load,
  store,
  atomic,  // with or without a result
  copy,    // to the address in operand 0 from that in operand 1

  branch,
  branch_indexed,
  call,
  leave,   // ret
  stop,    // exit, trap
  hint,    // it changes no value, though it may name an address
  effect,  // any other: barriers, fences, textures
};

// Which operands are written. One in square brackets, or a number, never is.
enum class Results : u8 { first, none };

// Which of an instruction's type suffixes each operand has.
enum class Typing : u8 {
  same,           // the first
  result_source,  // the first for the result, and the second for the rest
  in_order,       // one each
};

struct Opcode {
  std::string_view name;  // "add", "cp.async.wait_all"
  Action action = Action::compute;
  Results results = Results::first;
  Typing typing = Typing::same;
  bool is_warp_wide = false;  // the lanes of a warp do it together
};

// The row with the longest name that a mnemonic such as "cp.async.ca.shared.global" starts with.
// Null where there is none.
const Opcode* find_opcode(std::string_view mnemonic);

constexpr bool is_pure(Action action) { return action <= Action::compute; }

}  // namespace workbench::ptx
