#pragma once

#include <vector>

#include "ptx/module.hpp"

namespace workbench::ptx {

struct Block {
  u32 begin = 0, end = 0;  // in Function::body
  std::vector<u32> successors;
  bool returns = false;  // by `ret`, or by running off the end of the function
};

// A function's basic blocks, in the order of the text. There is always a first, where it starts.
// A call does not end a block.
std::vector<Block> find_blocks(const Function& function);

}  // namespace workbench::ptx
