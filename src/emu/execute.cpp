#include "emu/execute.hpp"

#include "emu/cluster.hpp"
#include "emu/instructions/async_copies.hpp"
#include "emu/meter.hpp"
#include "emu/ops/simd.hpp"
#include "emu/paths.hpp"
#include "emu/trace.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

constexpr s32 branches_in_turn = 4096;

// Handlers and actions compute all 32 lanes. While some live lanes sit out, their results are
// saved before and put back after.
void save_results(Warp& warp, const std::vector<Slot>& writes) {
  warp.saved_predicates = warp.predicates;
  for (const Slot slot : writes) {
    const Row& row = warp.rows[slot];
    fill(warp.saved_rows[slot], [&](unsigned lane) { return row[lane]; });
  }
}

void restore_idle_lanes(Warp& warp, const std::vector<Slot>& writes) {
  const LaneMask executing = warp.executing;
  Row keep;
  fill(keep, [&](unsigned lane) { return has_lane(executing, lane) ? 0 : ~0U; });
  for (const Slot slot : writes) {
    if (is_uniform(slot)) continue;
    if (is_predicate(slot)) {
      LaneMask& predicate = warp.predicates[slot - slots::predicates];
      predicate ^= (predicate ^ warp.saved_predicates[slot - slots::predicates]) & ~executing;
      continue;
    }
    Row& row = warp.rows[slot];
    const Row& saved = warp.saved_rows[slot];
    for_each_lane([&](unsigned lane) { row[lane] ^= (row[lane] ^ saved[lane]) & keep[lane]; });
  }
}

bool any_unwritten(const Warp& warp, const std::vector<Slot>& reads) {
  LaneMask lanes = 0;
  for (const Slot slot : reads) lanes |= warp.unwritten.lanes(slot);
  return (lanes & warp.executing) != 0;
}

void mark_written(Warp& warp, const std::vector<Slot>& writes) {
  const LaneMask executing = warp.executing;
  if (executing == warp.live)
    for (const Slot slot : writes) warp.unwritten.mark_written(slot, all_lanes);
  else
    for (const Slot slot : writes)
      warp.unwritten.mark_written(slot, lanes_written(slot, executing));
}

void perform(const Step& step, Warp& warp, Registers registers) {
  if (step.action != nullptr)
    step.action(step, warp);
  else
    step.op.handler(step.op, registers);
}

// The fast path: one check for many steps.
bool try_stretch(Warp& warp, const Stretch& stretch) {
  warp.executing = warp.active;
  if (any_unwritten(warp, stretch.reads)) return false;
  mark_written(warp, stretch.writes);
  const bool partial = warp.active != warp.live;
  if (partial) save_results(warp, stretch.writes);
  const Registers registers = warp.registers();
  for (const Step& step : std::span(&warp.program.steps[warp.next], stretch.length))
    perform(step, warp, registers);
  if (partial) restore_idle_lanes(warp, stretch.writes);
  warp.next += stretch.length;
  return true;
}

void perform_checked(const Step& step, const Facts& facts, Warp& warp) {
  if (any_unwritten(warp, facts.reads)) {
    for (const Need& need : facts.needs) check_need(step, warp, need);
    touch_sources(step, warp);
    if (facts.flow == Flow::arithmetic) return compute_with_unwritten(step, warp);
  }
  if (facts.flow == Flow::arithmetic || facts.flow == Flow::plain) mark_written(warp, facts.writes);
  perform(step, warp, warp.registers());
}

// Gives the lanes whose guard was never written. They sit out, and their results are spoilt; for an
// instruction that does more than write registers, the guard is as good as a branch.
[[gnu::noinline]] LaneMask doubt_guard(const Step& step, const Facts& facts, Warp& warp) {
  const Slot guard = slots::predicates + facts.guard;
  warp.executing = warp.active;
  if (facts.writes.empty() || facts.flow == Flow::control)
    check_need(step, warp, {guard, Need::Use::branch, 1});
  return warp.unwritten.lanes(guard) & warp.active;
}

[[gnu::noinline]] void await_copies(const Facts& facts, Warp& warp) {
  for (const unsigned barrier : SetBits(facts.control.wait_mask & warp.program.copy_barriers))
    finish_groups(warp, barrier, 0);
}

LaneMask passing_guard(const Warp& warp, const Facts& facts) {
  return warp.active & (warp.predicates[facts.guard] ^ (facts.guard_inverted ? all_lanes : 0));
}

void run_step(Warp& warp) {
  const Step& step = warp.program.steps[warp.next];
  const Facts& facts = warp.program.facts[warp.next];
  ++warp.next;
  const Slot guard = slots::predicates + facts.guard;
  const LaneMask doubtful =
      (warp.unwritten.lanes(guard) & warp.active) != 0 ? doubt_guard(step, facts, warp) : 0;
  warp.executing = passing_guard(warp, facts) & ~doubtful;
  if (!warp.program.scoreboard_proven) warp.scoreboard.issue(step, warp);
  if (facts.awaits_copies) await_copies(facts, warp);
  if (doubtful != 0) spoil_results(step, warp, doubtful, guard);
  if (warp.executing == 0) return;
  if (facts.whole_warp && warp.executing != all_lanes)
    fail(step, warp, first_lane(warp.executing), FaultKind::hazard,
         "all 32 lanes of a warp must execute this together", Cause::bad_mask);

  const bool partial = warp.executing != warp.live && !facts.writes.empty();
  if (partial) save_results(warp, facts.writes);
  perform_checked(step, facts, warp);
  if (partial) restore_idle_lanes(warp, facts.writes);
}

template <bool Watched>
void run_path(Warp& warp) {
  const Facts* const facts = warp.program.facts.data();
  const bool may_hurry = warp.program.scoreboard_proven;
  u64 steps = 0;
  while (warp.active != 0) {
    const u32 first = warp.next;
    const Stretch& stretch = facts[first].stretch;
    if (stretch.length != 0 && may_hurry && try_stretch(warp, stretch)) {
      steps += stretch.length;
      if constexpr (Watched) warp.grid.watch->cover(first, stretch.length);
    } else {
      run_step(warp);
      ++steps;
      if constexpr (Watched)
        warp.grid.watch->cover(first, warp.executing != 0 || facts[first].flow == Flow::control);
    }
  }
  warp.cluster.worker.executed += steps;
}

void run_metered_path(Warp& warp) {
  Meter& meter = *warp.grid.options.meter;
  for (; warp.active != 0; ++warp.cluster.worker.executed) {
    meter.count(warp.program.steps[warp.next], warp,
                passing_guard(warp, warp.program.facts[warp.next]));
    run_step(warp);
  }
}

void run_traced_path(Warp& warp) {
  const Trace& trace = *warp.grid.options.trace;
  const unsigned lane = trace.thread % warp.grid.block_shape.count() % warp_size;
  for (; warp.active != 0; ++warp.cluster.worker.executed) {
    const u32 index = warp.next;
    if (!has_lane(warp.active, lane) || index == warp.program.listing.size()) {
      run_step(warp);
      continue;
    }
    const std::string sources = describe_sources(warp, index, lane);
    try {
      run_step(warp);
    } catch (const device::Fault&) {
      trace.on_line(trace_line(warp, index, "fault", sources));
      throw;
    }
    trace.on_line(trace_line(warp, index, describe_results(warp, index, lane), sources));
  }
}

bool is_traced(const Warp& warp) {
  const std::optional<Trace>& trace = warp.grid.options.trace;
  if (!trace) return false;
  const u64 threads = warp.grid.block_shape.count();
  return trace->thread / threads == warp.block.index &&
         trace->thread % threads / warp_size == warp.index;
}

}  // namespace

bool run_warp(Warp& warp) {
  static const auto run_untraced_path = vectorised<run_path<false>>();
  static const auto run_watched_path = vectorised<run_path<true>>();
  static const auto run_counted_path = vectorised<run_metered_path>();
  const auto run = warp.grid.watch != nullptr           ? run_watched_path
                   : warp.grid.options.meter != nullptr ? run_counted_path
                   : is_traced(warp)                    ? run_traced_path
                                                        : run_untraced_path;
  bool moved = false;
  warp.patience = branches_in_turn;
  while (warp.active != 0 || (warp.patience > 0 && resume_path(warp))) {
    run(warp);
    moved = true;
  }
  if (warp.patience <= 0) end_turn(warp);
  return moved;
}

}  // namespace workbench::emu
