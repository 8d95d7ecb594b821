#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

// Just enough of PTX to see what a kernel does with its parameters. The assembler has the last word
// on what is valid, so what is not understood here is passed over.
namespace workbench::infer {

struct PtxParameter {
  std::string name;
  std::string type;  // "u64", "f32"; "b8" for a struct
  u32 size = 0;
  bool is_array = false;
  bool is_pointer = false;  // marked .ptr
};

struct PtxOperand {
  std::vector<std::string> names;  // the registers and symbols in it
  bool is_address = false;         // in square brackets
  u64 offset = 0;                  // of an address
};

struct PtxInstruction {
  bool is_guarded = false;
  std::vector<std::string> words;  // "ld", "global", "f32"
  std::vector<PtxOperand> operands;

  bool has(std::string_view word) const;
};

struct PtxKernel {
  std::vector<PtxParameter> parameters;
  std::vector<PtxInstruction> body;
  std::string reachable_text;  // without comments: the kernel, and all that is not another kernel
};

std::optional<PtxKernel> read_ptx_kernel(std::string_view ptx, std::string_view entry);

}  // namespace workbench::infer
