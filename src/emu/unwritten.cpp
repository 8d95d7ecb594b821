#include "emu/unwritten.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "emu/cluster.hpp"
#include "emu/warp.hpp"

namespace workbench::emu {
namespace {

u32 bits_of(Slot slot) { return is_predicate(slot) ? 1 : ~0U; }

Row value_of(const Warp& warp, Slot slot) {
  if (!is_predicate(slot)) return warp.rows[slot];
  Row row;
  fill(row, [&](unsigned lane) { return warp.predicates[slot - slots::predicates] >> lane & 1; });
  return row;
}

void set_value(Warp& warp, Slot slot, const Row& row) {
  if (is_predicate(slot))
    warp.predicates[slot - slots::predicates] =
        make_mask([&](unsigned lane) { return (row[lane] & 1) != 0; });
  else
    warp.rows[slot] = row;
}

u32 garbage_in_run(u32 value, u32 run) {
  if (run == 0) return 0;
  if (run == 1) return ~0U;
  if (run == 2) return ~value;
  const u32 mixed = (value + run) * 0x85eb'ca6bU;
  return (mixed ^ mixed >> 15) * 0xc2b2'ae35U;
}

Row flipped(Row row, const Row& bits) {
  for_each_lane([&](unsigned lane) { row[lane] ^= bits[lane]; });
  return row;
}

struct Source {
  Slot slot;
  Row value;
  Differences differences;
};

Source source_at(const Warp& warp, Slot slot) {
  const Row value = value_of(warp, slot);
  return {slot, value, warp.unwritten.differences(slot, value)};
}

// The run after the others is the real one.
Row value_in_run(const Source& source, u32 run) {
  return run == other_runs ? source.value : flipped(source.value, source.differences[run]);
}

// Each run carries out the step, or does not, as its own guard says.
void compute_in_doubt(const Step& step, Warp& warp, LaneMask lanes, Slot guard, Origin origin) {
  const Facts& facts = warp.program.facts[step.index];
  const LaneMask executing = std::exchange(warp.executing, lanes);
  touch_sources(step, warp);
  warp.executing = executing;
  std::vector<Source> sources, before;
  for (const Slot slot : facts.reads) sources.push_back(source_at(warp, slot));
  for (const Slot slot : facts.writes) before.push_back(source_at(warp, slot));
  const Source condition = source_at(warp, guard);

  std::vector<std::array<Row, other_runs + 1>> after(before.size());
  for (u32 run = 0; run <= other_runs; ++run) {
    for (const Source& source : sources) set_value(warp, source.slot, value_in_run(source, run));
    step.op.handler(step.op, warp.registers());
    const Row guards = value_in_run(condition, run);
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Row computed = value_of(warp, before[i].slot);
      after[i][run] = value_in_run(before[i], run);
      for (const unsigned lane : SetBits(lanes))
        if ((guards[lane] != 0) != facts.guard_inverted) after[i][run][lane] = computed[lane];
    }
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    Differences differences;
    for (u32 run = 0; run < other_runs; ++run)
      differences[run] = flipped(after[i][run], after[i].back());
    set_value(warp, before[i].slot, after[i].back());
    warp.unwritten.set_differences(before[i].slot, lanes, differences, origin);
  }
}

bool tests_equality(const sass::Instruction& instruction) {
  return instruction.opcode.ends_with("ISETP") && (instruction.has("EQ") || instruction.has("NE"));
}

// Random garbage never equals what it is compared with, so in the last run it is made to. That
// takes a byte or more of bits which simply follow the garbage from all zeros to all ones.
void match_comparand(const Step& step, const Warp& warp, Source& source) {
  const Slot first = step.op.sources[0], second = step.op.sources[1];
  if (first == second || (source.slot != first && source.slot != second)) return;
  const Slot other = source.slot == first ? second : first;
  for (const unsigned lane : SetBits(warp.executing & ~warp.unwritten.lanes(other))) {
    const u32 free = source.differences[0][lane] ^ source.differences[1][lane];
    if (std::popcount(free) >= 8)
      source.differences.back()[lane] = (source.value[lane] ^ warp.rows[other][lane]) & free;
  }
}

std::string describe(const Origin& origin, const Program& program) {
  const u32 offset = origin.step * sass::instruction_bytes;
  const std::string& text = program.listing[origin.step].text;
  switch (origin.kind) {
    case Origin::Kind::own_register:
      return fmt::format("never-written {} (read at {:#06x})", slot_name(origin.slot), offset);
    case Origin::Kind::shared_memory:
      return fmt::format("a never-written value from shared memory (`{}` at {:#06x})", text,
                         offset);
    case Origin::Kind::local_memory:
      return fmt::format("a never-written value from local memory (`{}` at {:#06x})", text, offset);
    case Origin::Kind::global_memory:
      return fmt::format("a never-written value from global memory (`{}` at {:#06x})", text,
                         offset);
    case Origin::Kind::constant_memory:
      return fmt::format("a value from outside its constant bank (`{}` at {:#06x})", text, offset);
    case Origin::Kind::idle_lane: break;
  }
  return fmt::format("a value from a lane that took no part in `{}` at {:#06x}", text, offset);
}

std::string_view describe(Need::Use use) {
  switch (use) {
    case Need::Use::address: return "an address";
    case Need::Use::branch: return "a branch";
    case Need::Use::global_memory: return "global memory";
    case Need::Use::synchronisation: break;
  }
  return "a barrier or a lane mask";
}

// A value keeps no origin in shared or local memory, so one from there may have been global before.
std::optional<u64> global_read_behind(const Warp& warp, Origin origin) {
  Remarker* remarker = warp.grid.remarker;
  const bool is_direct = origin.kind == Origin::Kind::global_memory;
  if (remarker == nullptr || (!is_direct && origin.kind != Origin::Kind::shared_memory &&
                              origin.kind != Origin::Kind::local_memory))
    return std::nullopt;
  return remarker->unwritten_read(is_direct ? std::optional(origin.step) : std::nullopt);
}

std::string describe_global_read(const Warp& warp, Origin origin) {
  const auto address = global_read_behind(warp, origin);
  if (!address) return "";
  return fmt::format("; {} read {}, which nothing had written",
                     origin.kind == Origin::Kind::global_memory ? "that" : "the kernel",
                     warp.grid.memory.name_place(*address));
}

// Of fewer than 16 bytes, between written ones.
bool comes_from_gap(const Warp& warp, Origin origin) {
  constexpr u64 reach = 16;
  const auto address = global_read_behind(warp, origin);
  const auto* allocation = address ? warp.grid.memory.placed_below(*address) : nullptr;
  if (allocation == nullptr || allocation->written == nullptr) return false;
  const u8 *start = allocation->written, *end = start + allocation->size();
  const u8* gap = start + (*address - allocation->address);
  gap = std::find(gap, gap + std::min<u64>(reach, end - gap), 0);
  const u8* const earliest = gap - std::min<u64>(reach, gap - start);
  while (gap > earliest && gap[-1] == 0) --gap;
  const u8* limit = gap + std::min<u64>(reach, end - gap);
  return gap > start && gap < end && *gap == 0 && std::find(gap, limit, 0xff) != limit;
}

// The store's never-written bits have not been computed with.
bool is_only_carried(const Step& step, const Warp& warp, unsigned lane) {
  const Facts& facts = warp.program.facts[step.index];
  return warp.program.listing[step.index].opcode.starts_with("ST") &&
         std::ranges::all_of(facts.reads, [&](Slot slot) {
           const Differences runs = source_at(warp, slot).differences;
           return (runs[0][lane] ^ runs[1][lane]) == warp.unwritten.bits(slot)[lane];
         });
}

device::Fault fault_of(const Step& step, const Warp& warp, unsigned lane, Origin origin,
                       Need::Use use) {
  return make_fault(step, warp, lane, FaultKind::hazard,
                    fmt::format("{} reaches {}{}", describe(origin, warp.program), describe(use),
                                describe_global_read(warp, origin)),
                    origin.kind == Origin::Kind::shared_memory ? Cause::uninitialised_shared_memory
                                                               : Cause::uninitialised,
                    site_of(warp, origin.step, {}));
}

}  // namespace

Unwritten::Unwritten(std::size_t slot_count) : lanes_(slot_count), details_(slot_count) {}

void Unwritten::reset(Slot first_constant) {
  std::memset(&lanes_[slots::predicates], 0xff,
              (first_constant - slots::predicates) * sizeof(LaneMask));
  lanes_[slots::predicates + predicate_true] = 0;
  for (const Slot slot : detailed_) details_[slot]->touched = details_[slot]->followed = 0;
}

LaneMask Unwritten::untouched(Slot slot) const {
  return lanes_[slot] & ~(details_[slot] ? details_[slot]->touched : 0);
}

Row Unwritten::bits(Slot slot) const {
  Row row{};
  const LaneMask fresh = untouched(slot);
  for (const unsigned lane : SetBits(lanes_[slot]))
    row[lane] = has_lane(fresh, lane) ? bits_of(slot) : details_[slot]->bits[lane];
  return row;
}

void Unwritten::set_bits(Slot slot, LaneMask lanes, const Row& bits, Origin origin) {
  if (slot < slots::predicates) return;
  const LaneMask marked = lanes & make_mask([&](unsigned lane) { return bits[lane] != 0; });
  lanes_[slot] = (lanes_[slot] & ~lanes) | marked;
  if (marked == 0) return;
  if (!details_[slot]) {
    details_[slot] = std::make_unique<Detail>();
    detailed_.push_back(slot);
  }
  Detail& detail = *details_[slot];
  detail.touched |= marked;
  detail.followed &= ~marked;
  detail.origin = origin;
  for (const unsigned lane : SetBits(marked)) detail.bits[lane] = bits[lane];
}

Differences Unwritten::differences(Slot slot, const Row& value) const {
  Differences rows{};
  const Row unknown = bits(slot);
  const LaneMask followed = details_[slot] ? details_[slot]->followed : 0;
  for (const unsigned lane : SetBits(lanes_[slot]))
    for (u32 run = 0; run < other_runs; ++run)
      rows[run][lane] = has_lane(followed, lane)
                            ? details_[slot]->differences[run][lane]
                            : (value[lane] ^ garbage_in_run(value[lane], run)) & unknown[lane];
  return rows;
}

void Unwritten::set_differences(Slot slot, LaneMask lanes, const Differences& differences,
                                Origin origin) {
  Row any{};
  for (const Row& row : differences) for_each_lane([&](unsigned lane) { any[lane] |= row[lane]; });
  set_bits(slot, lanes, any, origin);
  for (const unsigned lane : SetBits(lanes & lanes_[slot])) {
    details_[slot]->followed |= 1U << lane;
    for (u32 run = 0; run < other_runs; ++run)
      details_[slot]->differences[run][lane] = differences[run][lane];
  }
}

Origin Unwritten::origin(Slot slot, unsigned lane, u32 reader) const {
  const bool touched = details_[slot] && has_lane(details_[slot]->touched, lane);
  return touched ? details_[slot]->origin : Origin{.slot = slot, .step = reader};
}

void touch_sources(const Step& step, Warp& warp) {
  for (const Slot slot : warp.program.facts[step.index].reads) {
    const LaneMask lanes = warp.unwritten.untouched(slot) & lanes_written(slot, warp.executing);
    if (lanes == 0) continue;
    Row value = value_of(warp, slot);
    for (const unsigned lane : SetBits(lanes)) value[lane] = garbage_for(slot);
    set_value(warp, slot, value);
    warp.unwritten.set_bits(slot, lanes, warp.unwritten.bits(slot),
                            {.slot = slot, .step = step.index});
  }
}

// No rule says which bits of which result depend on a source. The step is just repeated for each of
// the other runs, so garbage that is masked off, not selected or subtracted again leaves no mark.
void compute_with_unwritten(const Step& step, Warp& warp) {
  const Facts& facts = warp.program.facts[step.index];
  std::vector<Source> sources;
  sources.reserve(facts.reads.size());
  Origin origin;
  for (const Slot slot : facts.reads) {
    sources.push_back(source_at(warp, slot));
    if (const LaneMask lanes = warp.unwritten.lanes(slot) & warp.executing)
      origin = warp.unwritten.origin(slot, first_lane(lanes), step.index);
  }

  if (tests_equality(warp.program.listing[step.index]))
    for (Source& source : sources) match_comparand(step, warp, source);

  std::vector<Differences> results(facts.writes.size());
  for (u32 run = 0; run < other_runs; ++run) {
    for (const Source& source : sources) set_value(warp, source.slot, value_in_run(source, run));
    step.op.handler(step.op, warp.registers());
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i][run] = value_of(warp, facts.writes[i]);
  }
  for (const Source& source : sources) set_value(warp, source.slot, source.value);
  step.op.handler(step.op, warp.registers());

  for (std::size_t i = 0; i < results.size(); ++i) {
    const Slot slot = facts.writes[i];
    const Row value = value_of(warp, slot);
    for (Row& row : results[i]) row = flipped(row, value);
    warp.unwritten.set_differences(slot, lanes_written(slot, warp.executing), results[i], origin);
  }
}

void spoil_results(const Step& step, Warp& warp, LaneMask lanes, Slot cause) {
  const LaneMask culprits = warp.unwritten.lanes(cause) & warp.active;
  const Origin origin = warp.unwritten.origin(cause, first_lane(culprits), step.index);
  const Facts& facts = warp.program.facts[step.index];
  if (facts.flow == Flow::arithmetic && std::ranges::none_of(facts.writes, is_uniform))
    return compute_in_doubt(step, warp, lanes, cause, origin);
  for (const Slot slot : facts.writes) {
    Row bits;
    bits.fill(bits_of(slot));
    warp.unwritten.set_bits(slot, lanes_written(slot, lanes), bits, origin);
  }
}

void check_need(const Step& step, Warp& warp, const Need& need) {
  const LaneMask suspects = warp.unwritten.lanes(need.slot) & warp.executing;
  if (suspects == 0) return;
  const Row bits = warp.unwritten.bits(need.slot);
  for (const unsigned lane : SetBits(suspects)) {
    if ((bits[lane] & need.bits) == 0) continue;
    const Origin origin = warp.unwritten.origin(need.slot, lane, step.index);
    Remarker* remarker = warp.grid.remarker;
    if (remarker == nullptr || !remarker->goes_on() || need.use != Need::Use::branch ||
        !is_predicate(need.slot) || (warp.unwritten.untouched(need.slot) & suspects) != 0)
      fail_unwritten(step, warp, lane, origin, need.use);
    remarker->add(Remarker::unwritten_branch, warp.block.index,
                  [&] { return fault_of(step, warp, lane, origin, need.use); });
    return warp.unwritten.mark_written(need.slot, suspects);
  }
}

void fail_unwritten(const Step& step, const Warp& warp, unsigned lane, Origin origin,
                    Need::Use use) {
  throw fault_of(step, warp, lane, origin, use);
}

void store_unwritten(const Step& step, const Warp& warp, unsigned lane, Origin origin) {
  const auto make = [&] { return fault_of(step, warp, lane, origin, Need::Use::global_memory); };
  Remarker* remarker = warp.grid.remarker;
  if (remarker == nullptr || !remarker->goes_on()) throw make();
  if (!is_only_carried(step, warp, lane) || !comes_from_gap(warp, origin))
    return remarker->add(Remarker::unwritten_store, warp.block.index, make);
  remarker->add(Remarker::padding, warp.block.index, [&] {
    return make_fault(
        step, warp, lane, FaultKind::hazard,
        "it copies a few never-written bytes from among written ones, which were taken "
        "for a struct's padding",
        Cause::uninitialised, {});
  });
}

}  // namespace workbench::emu
