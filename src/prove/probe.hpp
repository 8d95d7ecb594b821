#pragma once

#include <vector>

#include "base/arch.hpp"
#include "sass/instruction.hpp"

// The probe kernel. Each thread loads one operand set into fixed registers, jumps to the one
// instruction under test, and stores what that wrote. No compiler could be made to emit each form
// exactly, so the probe is put together from machine words.
//
// A form reads R16, R32 and R40, or the uniform registers of those numbers, which hold the first
// lane's values. It writes R8 or UR8. It may read and write any predicate.
namespace workbench::prove {

inline constexpr Arch probe_arch{90};
inline constexpr std::string_view probe_entry = "probe";

// How many register pairs each operand has room for.
struct Layout {
  u32 a_pairs, b_pairs, c_pairs, result_pairs;

  [[nodiscard]] u32 source_pairs() const { return a_pairs + b_pairs + c_pairs; }
  // Both end with a word of predicates and a word of uniform predicates.
  [[nodiscard]] u32 input_bytes() const { return 8 * (source_pairs() + 1); }
  [[nodiscard]] u32 output_bytes() const { return 8 * (result_pairs + 1); }
};

inline constexpr Layout scalar_layout{1, 1, 1, 1}, matrix_layout{8, 4, 4, 4};

struct Probe {
  Bytes cubin;
  std::vector<u64> offsets;  // of each form; its parameters are (inputs, outputs, one of these)
};

// The word with the safest control bits: it waits for the one before, then stalls all that it can.
sass::Word scheduled(sass::Word word, bool sets_barrier);

// Needs ptxas, for the cubin around the code.
Probe build_probe(std::span<const sass::Instruction> forms, Layout layout);
// The same for runs of words that keep their own control bits.
Probe build_probe(std::span<const std::vector<sass::Word>> sequences, Layout layout);

}  // namespace workbench::prove
