#include "emu/scoreboard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "emu/block.hpp"

namespace workbench::emu {
namespace {

bool has(const std::vector<Slot>& slots, Slot slot) {
  return std::ranges::find(slots, slot) != slots.end();
}

// The emulator's values are right all the same, so it can go on and have them compared too.
void report(const Warp& warp, const auto& make) {
  if (warp.grid.remarker == nullptr) throw make();
  warp.grid.remarker->add(Remarker::hazard, warp.block.index, make);
}

void report_early(const Step& step, const Warp& warp, LaneMask lanes, Slot slot,
                  std::string_view access, u32 earlier, std::string_view unfinished) {
  const sass::Instruction& instruction = warp.program.listing[earlier];
  report(warp, [&] {
    return make_fault(
        step, warp, first_lane(lanes), FaultKind::hazard,
        fmt::format("scoreboard hazard: {} is {} with no wait for `{}` at {:#06x} to {} it",
                    slot_name(slot), access, instruction.text, instruction.offset, unfinished),
        Cause::scoreboard, site_of(warp, earlier, {}));
  });
}

}  // namespace

void Scoreboard::wait(unsigned barrier, u32 allowed) {
  std::erase_if(pending_, [&](const Pending& entry) {
    const u64 operation = entry.released_by[barrier];
    return operation != 0 && operation + allowed <= operations_[barrier];
  });
}

void Scoreboard::check(const Step& step, const Warp& warp) const {
  const Facts& facts = warp.program.facts[step.index];
  for (const Pending& entry : pending_) {
    const bool is_guard = entry.slot == slots::predicates + facts.guard;
    const LaneMask lanes = entry.lanes & (is_guard ? warp.active : warp.executing);
    if (lanes == 0) continue;
    if (entry.is_result && (is_guard || has(facts.reads, entry.slot)))
      report_early(step, warp, lanes, entry.slot, "read", entry.step, "write");
    const auto in_order = entry.is_result ? sass::writes_in_order : sass::reads_in_order;
    if (has(facts.writes, entry.slot) && !in_order(entry.queue, facts.queue))
      report_early(step, warp, lanes, entry.slot, "overwritten", entry.step,
                   entry.is_result ? "write" : "read");
  }
}

void Scoreboard::check_stalls(const Step& step, const Warp& warp) {
  if (std::exchange(last_, step.index) + 1 != step.index) straight_since_ = step.index;
  for (const ShortStall& stall : warp.program.facts[step.index].short_stalls) {
    const Facts& producer = warp.program.facts[stall.producer];
    const LaneMask lanes = recent_lanes_[stall.producer % recent_lanes_.size()];
    // A guard is read by the lanes that it turns off too.
    const bool sets_guard =
        has(producer.writes, slots::predicates + warp.program.facts[step.index].guard);
    const LaneMask affected = lanes & (sets_guard ? warp.active : warp.executing);
    if (stall.producer < straight_since_ || affected == 0) continue;
    report(warp, [&] {
      return make_fault(step, warp, first_lane(affected), FaultKind::hazard,
                        "a stall is too short: " + stall.message, Cause::stall,
                        site_of(warp, stall.producer, {}));
    });
  }
  recent_lanes_[step.index % recent_lanes_.size()] = warp.executing;
}

void Scoreboard::add(const Pending& entry) {
  // A loop may issue one instruction many times with no wait. Keep just its latest.
  std::erase_if(pending_, [&](const Pending& old) {
    const bool same =
        old.step == entry.step && old.slot == entry.slot && old.is_result == entry.is_result;
    return same && (old.lanes & ~entry.lanes) == 0;
  });
  pending_.push_back(entry);
}

void Scoreboard::attach(u8 barrier, sass::Queue queue, u32 step, bool releases_results) {
  if (barrier >= sass::scoreboard_barriers) return;
  const u64 operation = ++operations_[barrier];
  for (Pending& entry : pending_) {
    const auto in_order = entry.is_result ? sass::writes_in_order : sass::reads_in_order;
    const bool covered = entry.step == step || in_order(entry.queue, queue);
    const bool is_early =
        !entry.is_result || (is_predicate(entry.slot) && sass::has_early_predicates(entry.queue));
    if (covered && (releases_results || is_early) && entry.released_by[barrier] == 0)
      entry.released_by[barrier] = operation;
  }
}

void Scoreboard::issue(const Step& step, const Warp& warp) {
  const Facts& facts = warp.program.facts[step.index];
  for (const unsigned barrier : SetBits(facts.control.wait_mask)) wait(barrier, 0);
  check(step, warp);
  check_stalls(step, warp);
  if (facts.drains_matrix_results && warp.executing != 0)
    std::erase_if(pending_,
                  [](const Pending& entry) { return entry.queue == sass::Queue::matrix; });
  if (facts.drains_shared_sources && warp.executing != 0)
    std::erase_if(pending_, [](const Pending& entry) {
      return !entry.is_result && entry.queue == sass::Queue::shared_memory;
    });
  if (facts.queue == sass::Queue::none) return;
  if (warp.executing != 0) {
    for (const Slot slot : facts.writes)
      add({slot, true, facts.queue, step.index, lanes_written(slot, warp.executing)});
    for (const Slot slot : facts.reads)
      if (slot >= slots::vectors) add({slot, false, facts.queue, step.index, warp.executing});
  }
  attach(facts.control.read_barrier, facts.queue, step.index, false);
  attach(facts.control.write_barrier, facts.queue, step.index, true);
}

}  // namespace workbench::emu
