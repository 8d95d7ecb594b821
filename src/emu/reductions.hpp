#pragma once

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"

// An atomic whose result nobody reads can wait. Blocks that have only those run on all cores, and
// their atomics take effect in the order of the blocks, so even a sum of floats is always the same.
namespace workbench::emu {

struct Reduction {
  void (*apply)(const Reduction&);
  u8* bytes;
  u64 mode;
  std::array<u32, 4> operand;
};

class ReductionQueue {
 public:
  // The reductions of the clusters [first, end), which have finished.
  void hand_in(u64 first, u64 end, std::vector<Reduction> reductions);
  // Until those of all clusters below `first` have taken effect.
  void wait_for_turn(u64 first);
  // After a fault, some will never be handed in.
  void abandon();

 private:
  struct Batch {
    u64 end;
    std::vector<Reduction> reductions;
  };

  std::mutex mutex_;
  std::condition_variable moved_;
  std::map<u64, Batch> waiting_;
  u64 applied_ = 0;
  bool is_abandoned_ = false;
};

// One thread's reductions, for the batch of clusters that it is running.
class Deferral {
 public:
  void begin(ReductionQueue& queue, u64 first);
  void finish(u64 end);

  void add(u64 address, const Reduction& reduction);
  // A thread must see its own block's atomics, so any other access to their buffer ends the wait.
  void before_access(u64 address) {
    if (!buffers_.empty()) end_if_touched(address);
  }

 private:
  void end_if_touched(u64 address);
  void take_turn();

  ReductionQueue* queue_ = nullptr;
  u64 first_ = 0;
  bool has_turn_ = true;
  std::vector<Reduction> reductions_;
  std::vector<u32> buffers_;  // the high words of their addresses
};

}  // namespace workbench::emu
