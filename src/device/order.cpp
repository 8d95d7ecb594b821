#include "device/order.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace workbench::device {
namespace {

void merge_clocks(std::vector<u32>& into, const std::vector<u32>& from) {
  if (into.size() < from.size()) into.resize(from.size());
  for (std::size_t agent = 0; agent < from.size(); ++agent)
    into[agent] = std::max(into[agent], from[agent]);
}

}  // namespace

Release Releases::join(Release first, Release second) {
  const Release older = std::min(first, second), newer = std::max(first, second);
  if (older == 0 || older == newer || is_full() ||
      std::ranges::count(nodes_[newer - 1].parts, older) > 0)
    return newer;
  nodes_.push_back({{older, newer}});
  return nodes_.size();
}

void Releases::merge(Knowledge& into, const Knowledge& from) {
  merge_clocks(into.clocks, from.clocks);
  into.seen = join(into.seen, from.seen);
}

void Releases::fence(Knowledge& knowledge, u32 cluster, u64 block, bool is_wide) {
  if (is_full()) return;
  nodes_.push_back({{knowledge.seen},
                    std::make_unique<Fence>(Fence{cluster, block, is_wide, knowledge.clocks})});
  knowledge.seen = nodes_.size();
}

void Releases::publish(u64 address, const Knowledge& knowledge) {
  if (knowledge.seen == 0) return;
  Release& there = published_[address];
  there = join(there, knowledge.seen);
}

void Releases::observe(u64 address, Knowledge& knowledge) {
  if (const auto there = published_.find(address); there != published_.end())
    knowledge.seen = join(knowledge.seen, there->second);
}

bool Releases::covers(Release seen, u64 block, Moment moment, Recall& recall) const {
  const auto reach = [&](Release release) {
    if (release == 0 || !recall.visited.insert(release).second) return;
    recall.open.push_back(release);
    std::ranges::push_heap(recall.open);
  };
  if (is_full()) return true;
  if (std::exchange(recall.started_from, seen) != seen) reach(seen);
  const Knowledge& known = recall.clusters[moment.cluster];
  while (known.time_of(moment.agent) < moment.time) {
    if (recall.open.empty()) return false;
    std::ranges::pop_heap(recall.open);
    const Node& node = nodes_[recall.open.back() - 1];
    recall.open.pop_back();
    std::ranges::for_each(node.parts, reach);
    if (!node.fence) continue;
    if (node.fence->is_wide) recall.opened_blocks.insert(node.fence->block);
    if (node.fence->block == block || recall.opened_blocks.contains(node.fence->block))
      merge_clocks(recall.clusters[node.fence->cluster].clocks, node.fence->clocks);
  }
  return true;
}

void Releases::clear() {
  if (nodes_.empty()) return;
  nodes_.clear();
  published_.clear();
}

void LaneClocks::sync(u32 lanes, u32 time) {
  rows_.resize(lanes_in_warp);
  Row merged;
  for (unsigned other = 0; other < lanes_in_warp; ++other)
    merged[other] = (lanes >> other & 1) * time;
  for (u32 left = lanes; left != 0; left &= left - 1)
    std::ranges::transform(merged, rows_[std::countr_zero(left)], merged.begin(), std::ranges::max);
  for (u32 left = lanes; left != 0; left &= left - 1) rows_[std::countr_zero(left)] = merged;
}

}  // namespace workbench::device
