#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

// One machine instruction of sm_70 or later: its bits, and nvdisasm's text taken apart.
namespace workbench::sass {

inline constexpr int first_128_bit_sm = 70;
inline constexpr u32 instruction_bytes = 16;

// RZ and URZ on every architecture, although URZ is encoded as 63 before sm_100.
inline constexpr u8 zero_register = 255;
// PT and UPT.
inline constexpr u8 true_predicate = 7;

inline constexpr u8 scoreboard_barriers = 6;
inline constexpr u8 matrix_barrier = 6;
inline constexpr u8 no_barrier = 7;

struct Word {
  u64 low = 0;
  u64 high = 0;

  // `count` bits, 1 to 64 of them, starting at bit `first` of the 128.
  u64 bits(unsigned first, unsigned count) const;
  bool operator==(const Word&) const = default;
};

// How the hardware schedules an instruction: bits 105 to 125.
struct Control {
  u8 stall = 0;                   // cycles before the next instruction issues
  bool yield = false;             // the warp gives way to others: bit 109 is clear
  u8 write_barrier = no_barrier;  // released once the results are written
  u8 read_barrier = no_barrier;   // released once the sources are read
  u8 wait_mask = 0;               // bit n: wait for barrier n first, whatever the guard
  u8 reuse = 0;                   // bit n: keep source n in the operand cache

  bool operator==(const Control&) const = default;
};

// `@!P0`. An instruction without one has PT.
struct Guard {
  u8 index = true_predicate;
  bool uniform = false;
  bool inverted = false;

  bool always() const { return index == true_predicate && !inverted; }
  bool operator==(const Guard&) const = default;
};

enum class OperandKind : u8 {
  unknown,            // not understood, such as `tmem[UR4]`: only `text` is set
  vector,             // R4, RZ: `index`
  uniform,            // UR4, URZ: `index`
  predicate,          // P0, PT: `index`
  uniform_predicate,  // UP0, UPT: `index`
  predicate_file,     // PR, UPR: all predicates at once
  integer,            // 0x10, -0x1: `value`, signed as printed
  real,               // 1.5, +QNAN: `value` holds the bits (see below)
  constant,           // c[0x3][R2+0x10]: the bank is `index`; `address`
  memory,             // [R2+UR4+0x10], desc[UR4][R2.64], desc[UR4]: `address`
  matrices,           // gdesc[UR4].tnspB: the descriptors of a warpgroup MMA start at `index`
  special,            // SR_TID.X, SRZ: `text` is the name
  convergence,        // B0: `index`
  scoreboard,         // SB0: `index`. gsb0, which counts warpgroup MMAs, is `matrix_barrier`
  scoreboard_set,     // {2,1}: `value` has a bit for each barrier
  target,  // `value` is an offset from the start of the code, not checked to be inside it
};

// base * scale + uniform + offset. A part that is absent is `zero_register`.
struct Address {
  u8 base = zero_register;
  u8 uniform = zero_register;
  std::optional<u8> descriptor;  // desc[URn]
  bool base_is_64 = false;       // R2.64
  bool base_is_u32 = false;      // R2.U32
  u8 scale = 1;                  // R2.X4
  s64 offset = 0;
};

// The `value` of a real comes from the word, because the text loses a NaN's payload. It is bits 32
// to 63: an f32, or the high half of an f64. Where an instruction has two reals they are 16-bit
// floats: the first is the upper half of those bits, and the second the lower.
//
// The target of `RET.REL R2 0x0`, `CALL.REL R2 0x0` and `BRX R2 -0x180` is what the register is
// added to, which is normally 0.
struct Operand {
  OperandKind kind = OperandKind::unknown;
  u8 index = 0;
  bool negated = false;   // -R0; the sign of an immediate is in its value instead
  bool absolute = false;  // |R0|
  bool inverted = false;  // ~R0, !P0
  s64 value = 0;
  Address address;
  std::string suffix;  // "H0_H0", "B1", "F32x2.HI_LO"; never ".reuse", which is in Control
  std::string text;    // as printed, but for ".reuse"
};

struct Instruction {
  u32 offset = 0;  // from the start of the code
  Word word;
  Control control;
  bool illegal = false;  // nvdisasm rejects the word: there is no opcode, and `text` shows the bits

  Guard guard;
  std::string opcode;                  // "IMAD"
  std::vector<std::string> modifiers;  // "WIDE", "U32"
  std::vector<Operand> operands;
  std::string text;  // "@P0 IMAD.WIDE.U32 R2, R9, 0x8, R2", without ".reuse"

  bool has(std::string_view modifier) const;
};

// The word of instruction number `index`.
Word word_at(ByteSpan code, std::size_t index);

Control decode_control(Word word);

// The word with its control bits cleared.
Word without_control(Word word);

// P0 or UP0.
bool is_predicate(const Operand& operand);

// "IMAD.WIDE.U32"
std::string mnemonic(const Instruction& instruction);

// The instruction's target operand, or null.
const Operand* find_target(const Instruction& instruction);

// Takes apart one line of nvdisasm's raw listing, without its address and semicolon, as printed
// for a word at `offset`. Empty text stands for an illegal word.
Instruction parse_instruction(std::string_view text, Word word = {}, u32 offset = 0);

// The line that nvdisasm would print for the same word `distance` bytes further on.
std::string move_line(std::string_view text, s64 distance);

}  // namespace workbench::sass
