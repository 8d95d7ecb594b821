#pragma once

#include <array>
#include <vector>

#include "emu/program.hpp"
#include "sass/latency.hpp"

namespace workbench::emu {

// The registers of one warp that instructions of variable latency may still write or read. The
// emulator finishes each instruction at once, so this is what shows that a GPU might not have.
// The rules are those of sass/scoreboard.hpp, applied to each lane.
class Scoreboard {
 public:
  void reset() {
    pending_.clear();
    last_ = straight_since_ = 0;
  }

  // Waits as the step's control word says, reports a hazard if it then touches a register too
  // early, and notes what the step itself leaves pending.
  void issue(const Step& step, const Warp& warp);

  // Waits for all but the newest `allowed` operations on the barrier.
  void wait(unsigned barrier, u32 allowed);

 private:
  struct Pending {
    Slot slot;
    bool is_result;
    sass::Queue queue;
    u32 step;
    LaneMask lanes;
    // For each barrier, the number of the first operation on it that releases this, or 0.
    std::array<u64, sass::scoreboard_barriers> released_by{};
  };

  void check(const Step& step, const Warp& warp) const;
  void check_stalls(const Step& step, const Warp& warp);
  void add(const Pending& entry);
  void attach(u8 barrier, sass::Queue queue, u32 step, bool releases_results);

  std::vector<Pending> pending_;
  std::array<u64, sass::scoreboard_barriers> operations_{};

  // The steps since the last branch or change of path, and the lanes that ran the latest of them.
  u32 straight_since_ = 0, last_ = 0;
  std::array<LaneMask, sass::longest_distance + 1> recent_lanes_{};
};

}  // namespace workbench::emu
