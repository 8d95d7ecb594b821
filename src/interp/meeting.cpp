#include "interp/meeting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace workbench::interp {
namespace {

using Attendance = Gathering::Attendance;

void pass_on(Warp& warp, Knowledge& barrier) {
  Cluster& cluster = warp.block.cluster;
  cluster.grid.releases.merge(barrier, warp.knowledge);
  barrier.learn(warp.agent, cluster.tick());
}

void end_full_meetings(Warp& warp) {
  for (std::size_t at = 0; at < warp.meetings.size();) {
    const std::shared_ptr<Meeting> meeting = warp.meetings[at];
    if ((meeting->mask & warp.live & ~meeting->lanes) != 0) {
      ++at;
      continue;
    }
    warp.meetings.erase(warp.meetings.begin() + static_cast<std::ptrdiff_t>(at));
    if (meeting->gathering->when_full)
      meeting->gathering->when_full(warp, meeting);
    else
      meeting->is_over = true;
  }
}

void attend(Thread& thread, const Gathering& gathering) {
  const bool has_mask = gathering.attendance == Attendance::mask;
  const u32 mask = has_mask ? thread.rely_on(thread.read(gathering.mask), "its member mask") : ~0U;
  if ((mask >> thread.lane() & 1) == 0)
    throw thread.fault(Fault::Cause::bad_mask,
                       fmt::format("the member mask {:#x} leaves out its own lane", mask));
  const bool may_be_apart = has_mask || gathering.attendance == Attendance::whole_warp;
  auto& meetings = thread.warp.meetings;
  auto found = std::ranges::find_if(meetings, [&](const auto& meeting) {
    return meeting->mask == mask &&
           (meeting->step == thread.step ||
            (may_be_apart && meeting->gathering->offered.size() == gathering.offered.size() &&
             meeting->step->instruction()->mnemonic == thread.step->instruction()->mnemonic));
  });
  const std::size_t each = gathering.offered.size();
  if (found == meetings.end())
    found = meetings.insert(
        found, std::make_shared<Meeting>(Meeting{&gathering, thread.step, mask, 0,
                                                 std::vector<Value>(each * warp_size)}));
  Meeting& meeting = *(thread.meeting = *found);
  meeting.lanes |= 1U << thread.lane();
  for (std::size_t at = 0; at < each; ++at)
    meeting.values[thread.lane() * each + at] = thread.read(gathering.offered[at]);
  --thread.frame.next;
  thread.yields = true;
  end_full_meetings(thread.warp);
}

void open_if_full(Barrier& barrier, const Block& block) {
  const u32 expected = barrier.expected_warps != 0 ? barrier.expected_warps : block.live_warps;
  if (barrier.arrivals.empty() || barrier.arrivals.size() < expected) return;
  Value votes;
  u32 voters = 0;
  for (const auto& [warp, meeting] : barrier.arrivals)
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      if (!meeting->has(lane)) continue;
      const Value& vote = meeting->offer(lane, meeting->gathering->offered.size() - 1);
      votes.bits += vote.bits;
      votes.loosen(~u64{0}, vote);
      ++voters;
    }
  for (const auto& [warp, meeting] : barrier.arrivals) {
    if (std::exchange(meeting->is_over, true)) continue;
    block.cluster.grid.releases.merge(warp->knowledge, barrier.knowledge);
    meeting->votes = votes;
    meeting->voters = voters;
  }
  barrier = {};
}

}  // namespace

Run gather(Gathering gathering) {
  return [own = std::make_shared<Gathering>(std::move(gathering))](Thread& thread) {
    if (!thread.meeting) return attend(thread, *own);
    const std::shared_ptr<Meeting> meeting = std::move(thread.meeting);
    if (own->finish) own->finish(thread, *meeting);
  };
}

void arrive_at(Barrier& barrier, Warp& warp, const std::shared_ptr<Meeting>& meeting, bool waits) {
  pass_on(warp, barrier.knowledge);
  meeting->is_over = !waits;
  barrier.arrivals.emplace_back(&warp, meeting);
  open_if_full(barrier, warp.block);
}

void count_down(Phases& phases, Thread& thread, s64 arrivals, s64 bytes) {
  pass_on(thread.warp, phases.gathered);
  phases.pending -= arrivals;
  phases.pending_bytes -= bytes;
  if (phases.pending != 0 || phases.pending_bytes != 0) return;
  ++phases.completed;
  phases.pending = phases.expected;
  phases.released = phases.gathered;
}

void end_in_step(Warp& warp, const std::shared_ptr<Meeting>& meeting) {
  meeting->is_over = true;
  const u32 lanes = meeting->lanes;
  const u32 time = warp.block.cluster.tick();
  if ((warp.live & ~lanes) == 0)
    warp.knowledge.learn(warp.agent, time);
  else
    warp.lane_clocks.sync(lanes, time);
}

void depart(Thread& thread) {
  thread.is_done = thread.yields = true;
  Warp& warp = thread.warp;
  warp.live &= ~(1U << thread.lane());
  end_full_meetings(warp);
  Phases& barrier = thread.cluster().barrier;
  --barrier.expected;
  if (thread.cluster_arrivals == barrier.completed) count_down(barrier, thread, 1);
  if (warp.live != 0) return;
  --warp.block.live_warps;
  for (Barrier& each : warp.block.barriers) open_if_full(each, warp.block);
}

bool end_meeting_of_those_present(Warp& warp) {
  const auto rank = [](const std::shared_ptr<Meeting>& meeting) {
    return std::pair(meeting->gathering->attendance != Attendance::present, meeting->step->number);
  };
  const auto first = std::ranges::min_element(warp.meetings, {}, rank);
  if (first == warp.meetings.end() || rank(*first).first) return false;
  (*first)->is_over = true;
  warp.meetings.erase(first);
  return true;
}

}  // namespace workbench::interp
