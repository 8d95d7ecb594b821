#include "emu/paths.hpp"

#include <algorithm>

#include "emu/block.hpp"
#include "emu/grid.hpp"

namespace workbench::emu {
namespace {

using Wait = Path::Wait;

// A yield counts as this many branches, so that a loop that polls is soon interrupted.
constexpr s32 yield_cost = 128;

bool wait_together(const Path& a, const Path& b) {
  return a.wait == b.wait && a.barrier == b.barrier && a.members == b.members;
}

LaneMask lanes_waiting_with(const Warp& warp, const Path& path) {
  LaneMask lanes = 0;
  for (const Path& other : warp.paths)
    if (wait_together(path, other)) lanes |= other.lanes;
  return lanes;
}

// A ready path that keeps its `members` joins no path that has others.
void release(Warp& warp, LaneMask lanes) {
  for (Path& path : warp.paths)
    if ((path.lanes & lanes) != 0)
      path = {.lanes = path.lanes,
              .next = path.next,
              .members = path.wait == Wait::exclusive ? path.members : 0};
}

bool same_collective(const sass::Listing& listing, u32 a, u32 b) {
  for (; a < listing.size() && b < listing.size(); ++a, ++b) {
    if (sass::without_control(listing[a].word) != sass::without_control(listing[b].word)) break;
    if (listing[a].opcode == "ENDCOLLECTIVE") return true;
  }
  return false;
}

// Lanes that reached a collective at different places run one copy of it together.
void release_collective(Warp& warp, LaneMask lanes, u32 body) {
  for (Path& path : warp.paths) {
    if ((path.lanes & lanes) == 0) continue;
    if (path.next != body && !same_collective(warp.program.listing, body, path.next))
      fail(warp.program.steps[path.next - 1], warp, first_lane(path.lanes), FaultKind::unsupported,
           "the emulator cannot join lanes that wait at unlike collectives");
    path = {.lanes = path.lanes, .next = body, .members = path.members};
  }
}

void release_complete_waits(Warp& warp) {
  for (const Path path : warp.paths) {
    if (path.wait == Wait::nothing || path.wait >= Wait::block) continue;
    const LaneMask arrived = lanes_waiting_with(warp, path);
    if ((path.members & warp.live & ~arrived) != 0) continue;
    if (path.wait != Wait::convergence) sync_lanes(warp, arrived);
    if (path.wait == Wait::own_warp)
      arrive_at_barrier(warp, path);
    else if (path.wait == Wait::collective)
      release_collective(warp, arrived, path.next);
    else
      release(warp, arrived);
  }
}

// Reconvergence is only a wish. The hardware gives it up for lanes that have yielded or that wait
// for something else, as those may be waiting for the very lanes that would be held.
void abandon_convergence(Warp& warp) {
  LaneMask excused = warp.yielded;
  for (const Path& path : warp.paths)
    if (path.wait != Wait::nothing && path.wait != Wait::convergence) excused |= path.lanes;
  if (excused == 0) return;
  for (const Path path : warp.paths) {
    if (path.wait != Wait::convergence) continue;
    const LaneMask arrived = lanes_waiting_with(warp, path);
    if ((path.members & warp.live & ~arrived & ~excused) != 0) continue;
    release(warp, arrived);
    leave_convergence(warp, path.barrier, path.members, arrived);
    return;
  }
}

bool is_ready(const Path& path) { return path.wait == Wait::nothing; }

// Paths that merely stand at the same step are quicker to run as one. The hardware runs each by
// itself, so that is how they are counted.
bool joins_by_chance(const Warp& warp) { return warp.grid.options.meter == nullptr; }

void spend_patience(Warp& warp, s32 cost) {
  warp.patience -= cost;
  if (warp.patience <= 0 && warp.active != 0) park(warp, {.lanes = warp.active, .next = warp.next});
}

}  // namespace

void park(Warp& warp, const Path& path) {
  warp.active &= ~path.lanes;
  for (Path& other : warp.paths) {
    if (other.next == path.next && wait_together(other, path) &&
        (!is_ready(path) || joins_by_chance(warp))) {
      other.lanes |= path.lanes;
      return;
    }
  }
  warp.paths.push_back(path);
}

void branch(Warp& warp, LaneMask lanes, u32 target) {
  if (lanes == 0) return;
  if (lanes == warp.active)
    warp.next = target;
  else
    park(warp, {.lanes = lanes, .next = target});
  spend_patience(warp, 1);
}

void yield(Warp& warp) {
  warp.yielded |= warp.executing;
  warp.patience -= yield_cost;
}

void leave_convergence(Warp& warp, u8 barrier, LaneMask members, LaneMask leaving) {
  for (u32& held : warp.rows[slots::convergence + barrier])
    if (held == members) held &= ~leaving;
  for (Path& path : warp.paths)
    if (path.wait == Wait::convergence && path.barrier == barrier && path.members == members)
      path.members &= ~leaving;
}

bool resume_path(Warp& warp) {
  if (warp.paths.empty()) return false;
  release_complete_waits(warp);
  if (std::ranges::none_of(warp.paths, is_ready)) abandon_convergence(warp);
  const auto ready = std::ranges::find_if(warp.paths, is_ready);
  if (ready == warp.paths.end()) return false;
  const Path chosen = *ready;
  warp.next = chosen.next;
  std::erase_if(warp.paths, [&](const Path& path) {
    const bool joins = path.next == chosen.next && wait_together(path, chosen) &&
                       (path.lanes == chosen.lanes || joins_by_chance(warp));
    if (joins) warp.active |= path.lanes;
    return joins;
  });
  warp.yielded &= ~warp.active;
  return true;
}

void end_turn(Warp& warp) {
  release_complete_waits(warp);
  abandon_convergence(warp);
}

}  // namespace workbench::emu
