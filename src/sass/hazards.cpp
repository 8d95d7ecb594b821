#include "sass/hazards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sass/stalls.hpp"

namespace workbench::sass {
namespace {

Program analyse(const Listing& listing, const cubin::Kernel& kernel, unsigned sm) {
  Program program{listing, control_flow(listing, kernel.indirect_branches)};
  for (const Instruction& instruction : listing) {
    program.uses.push_back(register_use(instruction));
    program.queues.push_back(queue_of(instruction, sm));
  }
  return program;
}

Place place_of(const Instruction& instruction) { return {instruction.offset, instruction.text}; }

std::string missing_wait(Control control, Held held) {
  const bool by_read = held != Held::results && control.read_barrier != no_barrier;
  const u8 barrier = by_read ? control.read_barrier : control.write_barrier;
  if (barrier == no_barrier) return "it sets no barrier, and no wait covers it";
  return fmt::format("barrier {} was not waited for", barrier);
}

Hazard scoreboard_hazard(const Listing& listing, u32 producer, Held held, Conflict conflict) {
  Hazard hazard{.kind = HazardKind::read_before_wait,
                .place = place_of(listing[conflict.at]),
                .cause = place_of(listing[producer]),
                .register_name = register_name(conflict.file, conflict.index)};
  if (!conflict.is_read) {
    hazard.kind =
        held == Held::sources ? HazardKind::source_overwritten : HazardKind::result_overwritten;
  }
  hazard.message = fmt::format(
      "{} is {} before the {} at {:#06x} has {} it: {}", hazard.register_name,
      conflict.is_read ? "read" : "overwritten", listing[producer].opcode, listing[producer].offset,
      held == Held::sources ? "read" : "written", missing_wait(listing[producer].control, held));
  return hazard;
}

Hazard stall_hazard(const Listing& listing, const ShortStall& stall) {
  const Instruction& producer = listing[stall.producer];
  return {.kind = HazardKind::short_stall,
          .place = place_of(listing[stall.consumer]),
          .cause = place_of(producer),
          .register_name = stall.what.starts_with("barrier") ? "" : stall.what,
          .message = fmt::format(
              "{} is used {} after the {} at {:#06x} sets it, and takes {}{}", stall.what,
              count_of(stall.cycles, "cycle"), producer.opcode, producer.offset, stall.least.cycles,
              stall.least.is_measured ? "" : " (by ptxas's own code; no card has confirmed that)")};
}

class Checker {
 public:
  Checker(const Listing& listing, const cubin::Kernel& kernel, unsigned sm)
      : program_(analyse(listing, kernel, sm)), limit_(register_limit(listing, kernel)), sm_(sm) {}

  Findings run() {
    if (limit_ == 0) gaps_.emplace("the register count, which is not declared");
    for (u32 at = 0; at < program_.listing.size(); ++at) {
      if (program_.flow[at].is_reachable) check(at);
    }
    for (const ShortStall& stall : find_short_stalls(program_, sm_))
      hazards_.push_back(stall_hazard(program_.listing, stall));
    std::ranges::stable_sort(hazards_, {},
                             [](const Hazard& hazard) { return hazard.place.offset; });
    return {hazards_, {gaps_.begin(), gaps_.end()}};
  }

 private:
  void check(u32 at) {
    const Instruction& instruction = program_.listing[at];
    if (instruction.illegal) {
      hazards_.push_back({.kind = HazardKind::illegal_instruction,
                          .place = place_of(instruction),
                          .message = "a path leads to a word that is no instruction"});
      return;
    }
    if (!program_.uses[at].known) gaps_.insert("the registers of " + instruction.opcode);
    if (program_.flow[at].transfer == Transfer::lost) note_lost(at);
    if (limit_ > 0) check_register_count(at);

    const bool is_variable = program_.queues[at] != Queue::none;
    if (is_variable) {
      check_scoreboard(at, Held::results);
      check_scoreboard(at, Held::early_results);
    }
    if (is_variable || instruction.control.read_barrier != no_barrier) {
      check_scoreboard(at, Held::sources);
    }
  }

  void check_scoreboard(u32 producer, Held held) {
    const Trace trace = follow(program_, producer, held);
    if (trace.conflict) {
      hazards_.push_back(scoreboard_hazard(program_.listing, producer, held, *trace.conflict));
    }
    if (trace.lost_at) note_lost(*trace.lost_at);
  }

  // Reports each register once, where it first appears.
  void check_register_count(u32 at) {
    for (const auto* ranges : {&program_.uses[at].writes, &program_.uses[at].reads}) {
      for (const RegisterRange& range : *ranges) {
        const unsigned last = range.first + range.count - 1;
        if (range.file != RegisterFile::vector || last < limit_) continue;
        if (!undeclared_.insert(last).second) continue;
        const std::string name = register_name(range.file, last);
        hazards_.push_back(
            {.kind = HazardKind::undeclared_register,
             .place = place_of(program_.listing[at]),
             .register_name = name,
             .message = fmt::format("{} is beyond the {} registers declared", name, limit_)});
      }
    }
  }

  void note_lost(u32 at) { gaps_.insert("where " + mnemonic(program_.listing[at]) + " leads"); }

  Program program_;
  u64 limit_;
  unsigned sm_;
  std::vector<Hazard> hazards_;
  std::set<std::string> gaps_;
  std::set<unsigned> undeclared_;
};

}  // namespace

u32 register_limit(const Listing& listing, const cubin::Kernel& kernel) {
  u64 limit = kernel.regs;
  for (const Instruction& instruction : listing)
    if (instruction.opcode == "USETMAXREG" && !instruction.operands.empty())
      limit = std::max(limit, static_cast<u64>(instruction.operands.back().value));
  return limit;
}

std::string_view hazard_name(HazardKind kind) {
  switch (kind) {
    case HazardKind::read_before_wait: return "read_before_wait";
    case HazardKind::result_overwritten: return "result_overwritten";
    case HazardKind::source_overwritten: return "source_overwritten";
    case HazardKind::short_stall: return "short_stall";
    case HazardKind::undeclared_register: return "undeclared_register";
    case HazardKind::illegal_instruction: break;
  }
  return "illegal_instruction";
}

Findings find_hazards(const Listing& listing, const cubin::Kernel& kernel, unsigned sm) {
  return Checker(listing, kernel, sm).run();
}

}  // namespace workbench::sass
