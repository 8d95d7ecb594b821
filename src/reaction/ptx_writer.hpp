#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <vector>

#include "reaction/model.hpp"

namespace workbench::reaction {

// Writes one kernel of plain PTX. Operands are their text: a register's name, or a number.
// Every kernel takes (u, v, next_u, next_v, rows), of which only the fused one reads the last.
class PtxWriter {
 public:
  using Operand = std::string;
  using Operands = std::initializer_list<Operand>;

  // Each of these emits an instruction into a new register of that kind, and returns its name.
  Operand predicate(std::string_view opcode, Operands sources) {
    return define(0, opcode, sources);
  }
  Operand word(std::string_view opcode, Operands sources) { return define(1, opcode, sources); }
  Operand wide(std::string_view opcode, Operands sources) { return define(2, opcode, sources); }
  Operand real(std::string_view opcode, Operands sources) { return define(3, opcode, sources); }

  void emit(std::string_view opcode, Operands operands);
  void label(std::string_view name);

  // The global addresses of u and v, to read or to write.
  std::array<Operand, 2> inputs() { return {pointer("u"), pointer("v")}; }
  std::array<Operand, 2> outputs() { return {pointer("next_u"), pointer("next_v")}; }

  // The thread's place in the whole grid along "x" or "y". It leaves if that is `limit` or more.
  Operand thread_index_below(std::string_view axis, u64 limit);
  // The index before or after, on a ring of `side`.
  Operand before(const Operand& index, u32 side);
  Operand after(const Operand& index, u32 side);
  // base + index * stride, in 64 bits.
  Operand advance(const Operand& base, const Operand& index, u64 stride_bytes);

  // One float, or four with a single instruction. An empty guard is always true.
  std::vector<Operand> load(const Operand& address, unsigned count);
  void store(const Operand& guard, const Operand& address, const std::vector<Operand>& values);

  std::string finish(std::string_view entry) const;

 private:
  Operand fresh(std::size_t kind);
  Operand define(std::size_t kind, std::string_view opcode, Operands sources);
  Operand pointer(std::string_view name);

  std::array<unsigned, 4> registers_ = {};
  std::string body_;
};

using Pair = std::array<PtxWriter::Operand, 2>;  // of u and of v

std::string number(u64 value);
std::string literal(float value);

// One cell's next values, from its own and the sums of its four neighbours.
Pair react(PtxWriter& ptx, const Rates& rates, const Pair& cell, const Pair& sums);

}  // namespace workbench::reaction
