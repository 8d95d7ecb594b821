#pragma once

#include "sass/instruction.hpp"

// What kind of work an instruction is, for those who count it.
namespace workbench::sass {

// "alu", "fma", "fp16", "fp64", "tensor", "special", "memory", "uniform", "control" or "other".
std::string_view pipe_of(const Instruction& instruction, unsigned sm);

// The floating-point sums and products that it takes each lane through. A lane has its share of
// those of a matrix product.
u32 flops_of(const Instruction& instruction);

}  // namespace workbench::sass
