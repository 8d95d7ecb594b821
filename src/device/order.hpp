#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/bytes.hpp"

// What is known to happen before what.
//
// Each cluster of blocks counts its own time. Its *agents* are its warps, and then its streams of
// asynchronous work. Barriers pass on what their warps know of each agent. Beyond a cluster, that
// takes a fence, an atomic or volatile write after it, and a read that sees the write.
namespace workbench::device {

inline constexpr unsigned lanes_in_warp = 32;

// Names a set of fences in `Releases`. 0 is the empty one.
using Release = u32;

struct Knowledge {
  std::vector<u32> clocks;  // for each agent of the cluster, the time up to which it has acted
  Release seen = 0;

  u32 time_of(u32 agent) const { return agent < clocks.size() ? clocks[agent] : 0; }
  void learn(u32 agent, u32 time) {
    if (agent >= clocks.size()) clocks.resize(agent + 1);
    clocks[agent] = std::max(clocks[agent], time);
  }
  void clear() {
    clocks.clear();
    seen = 0;
  }
};

// An instant in the life of an agent.
struct Moment {
  u32 cluster, agent, time;
};

// How far one warp has looked through the fences that it has seen.
struct Recall {
  Release started_from = 0;
  std::vector<Release> open;  // a heap, so that the latest are looked at first
  std::unordered_set<Release> visited;
  std::unordered_map<u32, Knowledge> clusters;
  std::unordered_set<u64> opened_blocks;  // a wide fence passes on its block's earlier, narrow ones
};

// The fences of a launch, with what each made visible. Sets of them share their parts, so passing
// one on costs the same however many blocks there are. They are opened only to clear a suspect.
class Releases {
 public:
  void merge(Knowledge& into, const Knowledge& from);
  // With `is_wide` false, its scope is only the block.
  void fence(Knowledge& knowledge, u32 cluster, u64 block, bool is_wide);
  void publish(u64 address, const Knowledge& knowledge);
  void observe(u64 address, Knowledge& knowledge);

  // Whether a warp of `block` that has seen those fences comes after the moment.
  bool covers(Release seen, u64 block, Moment moment, Recall& recall) const;
  // Then it covers every moment.
  bool is_full() const { return nodes_.size() >= most_nodes; }
  void clear();

 private:
  static constexpr std::size_t most_nodes = 1 << 22;

  struct Fence {
    u32 cluster;
    u64 block;
    bool is_wide;
    std::vector<u32> clocks;
  };
  struct Node {
    std::array<Release, 2> parts{};
    std::unique_ptr<Fence> fence;
  };

  Release join(Release first, Release second);

  std::vector<Node> nodes_;  // Release n is at n - 1
  std::unordered_map<u64, Release> published_;
};

// The same within a warp, for syncs that only some of its lanes take part in.
class LaneClocks {
 public:
  void sync(u32 lanes, u32 time);
  u32 time_of(unsigned other, unsigned lane) const {
    return rows_.empty() ? 0 : rows_[lane][other];
  }
  void clear() { rows_.clear(); }

 private:
  using Row = std::array<u32, lanes_in_warp>;

  std::vector<Row> rows_;
};

}  // namespace workbench::device
