#include "sass/textures.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "sass/disassembly.hpp"

namespace workbench::sass {
namespace {

constexpr std::array opcodes = {"TEX",  "TLD",  "TLD4",  "TMML",   "TXD",    "TXQ",
                                "SULD", "SUST", "SURED", "SUATOM", "SUQUERY"};

// From sm_75 to sm_120, the low nine bits of all those lie in two ranges.
bool is_in_their_ranges(Word word) {
  const u64 bits = word.low & 0x1ffU;
  return (bits >= 0x160 && bits <= 0x170) || (bits >= 0x193 && bits <= 0x1a0);
}

}  // namespace

bool uses_textures(ByteSpan code, Arch arch) {
  if (arch.sm < first_128_bit_sm) return false;
  bool is_possible = false;
  for (std::size_t i = 0; i < code.size() / instruction_bytes; ++i)
    is_possible |= is_in_their_ranges(word_at(code, i));
  try {
    return is_possible && std::ranges::any_of(disassemble(code, arch), [](const Instruction& one) {
             return std::ranges::count(opcodes, one.opcode) > 0;
           });
  } catch (const Error&) {
    return true;
  }
}

}  // namespace workbench::sass
