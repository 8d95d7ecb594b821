#include "ptx/register_flow.hpp"

namespace workbench::ptx {
namespace {

u64 key_of(u32 block, u32 variable) { return u64{block} << 32 | variable; }

}  // namespace

u32 RegisterFlow::add_block() {
  predecessors_.emplace_back();
  return static_cast<u32>(predecessors_.size() - 1);
}

NodeId RegisterFlow::read(u32 block, u32 variable) {
  const auto [it, is_new] = latest_.try_emplace(key_of(block, variable));
  if (is_new) {
    it->second = flow_.add({});
    unfilled_.push_back({block, variable, it->second});
  }
  return it->second;
}

void RegisterFlow::write(u32 block, u32 variable, NodeId value) {
  latest_[key_of(block, variable)] = value;
  if (variable >= writes_.size()) writes_.resize(variable + 1);
  writes_[variable].push_back(value);
}

void RegisterFlow::finish() {
  writes_.resize(flow_.variables.size());
  while (!unfilled_.empty()) {
    const auto [block, variable, node] = unfilled_.back();
    unfilled_.pop_back();
    auto& writes = writes_[variable];
    if (writes.size() > 1 && flow_.nodes.size() > max_nodes) {
      const NodeId any = flow_.add({});
      for (const NodeId write : writes) flow_.connect({write, any});
      writes = {any};
    }
    // Compilers write most registers once, and then there is no path to search.
    if (writes.size() == 1) flow_.connect({writes[0], node});
    if (writes.size() <= 1) continue;
    for (const u32 predecessor : predecessors_[block])
      if (const NodeId value = read(predecessor, variable); value != node)
        flow_.connect({value, node});
  }
}

}  // namespace workbench::ptx
