#pragma once

#include <span>
#include <string_view>

namespace workbench::hunt {

// A few instructions whose results PTX fixes for any operands. In its text,
//   <R> <L> <S> <P> <F> <D> <H> are registers to write: integers of 32, 64 and 16 bits, a
//       predicate, an f32, an f64, and a pair of halves;
//   the same in lower case are registers to read;
//   <i> <j> <n> <g> are a register or a constant: of 32, 64 and 16 bits, or an f32;
//   <k> is a constant, <3..9> is one from that range, and <a|b|> is one of those texts;
//   %t0, %t1, %u0, %w0, %w1, %e and %q hold nothing from one recipe to the next.
struct Recipe {
  enum class Reach {
    registers,  // it may stand anywhere
    memory,     // only in the kernel itself
    others,     // only where all threads come by
  };

  std::string_view text;
  Reach reach = Reach::registers;
  unsigned weight = 1;
};

std::span<const Recipe> recipes();

}  // namespace workbench::hunt
