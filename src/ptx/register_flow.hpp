#pragma once

#include <unordered_map>
#include <vector>

#include "ptx/data_flow.hpp"

namespace workbench::ptx {

// Joins each read of a register to the writes that can reach it. Blocks are visited in any order,
// each from top to bottom; a read of what came from another block is a merge, filled in at the end.
class RegisterFlow {
 public:
  explicit RegisterFlow(DataFlow& flow) : flow_(flow) {}

  u32 add_block();
  void add_jump(u32 from, u32 to) { predecessors_[to].push_back(from); }

  NodeId read(u32 block, u32 variable);
  void write(u32 block, u32 variable, NodeId value);

  void finish();

 private:
  struct Merge {
    u32 block, variable;
    NodeId node;
  };

  DataFlow& flow_;
  std::vector<std::vector<u32>> predecessors_;
  std::unordered_map<u64, NodeId> latest_;   // by block and variable
  std::vector<std::vector<NodeId>> writes_;  // by variable
  std::vector<Merge> unfilled_;
};

}  // namespace workbench::ptx
