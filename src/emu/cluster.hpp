#pragma once

#include <memory>
#include <vector>

#include "emu/block.hpp"
#include "emu/reductions.hpp"

namespace workbench::emu {

// What one thread of ours keeps for all the clusters that it runs.
struct Worker {
  u64 executed = 0;          // warp instructions
  bool has_company = false;  // other threads run the same launch
  Releases releases;
  Deferral deferral;

  GlobalShadow::Book* book_at(GlobalShadow& shadow, u64 address) {
    const u64 number = address / GlobalShadow::book_bytes;
    auto& [known, book] = recent_books_[number * 0x9e3779b97f4a7c15 >> 58];
    if (known != number) book = shadow.book(known = number);
    return shadow.is_full() ? nullptr : book;
  }

 private:
  std::array<std::pair<u64, GlobalShadow::Book*>, 64> recent_books_{};
};

// Blocks that run together and reach each other's shared memory; most launches have just one in
// each. The storage is reused for one cluster after another.
struct Cluster {
  Cluster(const Grid& grid, Worker& worker);
  void start(u64 index_in_grid);
  bool finished() const;

  // Gives the time up to now, and moves on. At the end of its range, all counts as ordered.
  u32 tick() { return time == ~0U ? time : time++; }
  // The agent for a stream of asynchronous work, which `slot` keeps from its first use on.
  u16 stream(u16& slot) { return slot != 0 ? slot : slot = agents++; }

  const Grid& grid;
  Worker& worker;
  u64 executed_before = 0;
  u64 index = 0;
  std::vector<std::unique_ptr<Block>> blocks;

  u32 time = 1;
  u32 proxy_fence_time = 0;
  u16 agents = 0;

  // barrier.cluster
  bool has_arrivals = false;
  Knowledge arrivals, completed;
};

// Gives each warp a turn. Throws a Fault where none of them can ever go on.
void run_turn(Cluster& cluster);

// Blames the cluster only if it took most of the time itself. Else the launch is just too large.
[[noreturn]] void fail_out_of_time(const Cluster& cluster);

}  // namespace workbench::emu
