#pragma once

#include "interp/machine.hpp"

// Threads that wait for each other.
namespace workbench::interp {

// An instruction that lanes of a warp execute together.
struct Gathering {
  enum class Attendance {
    mask,        // those that it names, at instructions with the same name
    whole_warp,  // likewise all
    aligned,     // all, at this very instruction
    present,     // whichever come here while the others cannot go on
  };

  Attendance attendance = Attendance::mask;
  Source mask;
  std::vector<Source> offered;  // by each lane, to the others
  // For each lane, when the meeting is over.
  std::function<void(Thread&, const Meeting&)> finish;
  // Once, in place of ending it as soon as all have come.
  std::function<void(Warp&, const std::shared_ptr<Meeting>&)> when_full;
};

struct Meeting {
  const Gathering* gathering = nullptr;
  const Step* step = nullptr;
  u32 mask = 0, lanes = 0;
  std::vector<Value> values;
  bool is_over = false;
  Value votes;  // at a barrier, how many of the last values offered were true
  u32 voters = 0;

  bool has(unsigned lane) const { return (lanes >> lane & 1) != 0; }
  const Value& offer(unsigned lane, std::size_t which = 0) const {
    return values[lane * gathering->offered.size() + which];
  }
};

Run gather(Gathering gathering);

// The warp comes to a barrier of its block. The meeting is over when the barrier is full.
void arrive_at(Barrier& barrier, Warp& warp, const std::shared_ptr<Meeting>& meeting, bool waits);

// Passes on what the thread has seen, takes those amounts off, and ends the phase if they are all.
void count_down(Phases& phases, Thread& thread, s64 arrivals, s64 bytes = 0);
// Ends a meeting so that all that its lanes did before comes before all that they do after.
void end_in_step(Warp& warp, const std::shared_ptr<Meeting>& meeting);

// The thread ends, and nobody waits for it any longer.
void depart(Thread& thread);
// Ends the earliest meeting of whichever lanes are present. False if the warp has none.
bool end_meeting_of_those_present(Warp& warp);

}  // namespace workbench::interp
