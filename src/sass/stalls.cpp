#include "sass/stalls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace workbench::sass {
namespace {

u8 barriers_set_by(const Control& control) {
  return ((1U << control.write_barrier) | (1U << control.read_barrier)) &
         ((1U << scoreboard_barriers) - 1);
}

// A taken branch, or a wait for other threads, outlasts every fixed latency.
bool takes_long(const Instruction& instruction, const FlowStep& flow) {
  constexpr std::array waits = {"BAR",          "BSYNC",     "DEPBAR",       "ERRBAR",
                                "MEMBAR",       "WARPSYNC",  "CCTL",         "NANOSLEEP",
                                "UCGABAR_WAIT", "WARPGROUP", "ENDCOLLECTIVE"};
  const bool always_leaves =
      flow.transfer != Transfer::none && instruction.guard.always() && !flow.has_condition;
  return instruction.control.stall == 0 || always_leaves ||
         std::ranges::count(waits, instruction.opcode) > 0;
}

bool never_run_together(Guard first, Guard second) {
  const auto is_never = [](Guard guard) { return guard.index == true_predicate && guard.inverted; };
  return is_never(first) || is_never(second) ||
         (first.index == second.index && first.uniform == second.uniform &&
          first.inverted != second.inverted);
}

bool covers(const RegisterRange& range, RegisterFile file, unsigned index) {
  return range.file == file && index >= range.first && index < range.first + range.count;
}

class Finder {
 public:
  Finder(const Program& program, unsigned sm) : program_(program), sm_(sm) {
    for (std::size_t at = 0; at < program.listing.size(); ++at) {
      units_.push_back(unit_of(program.listing[at], sm));
      is_long_.push_back(takes_long(program.listing[at], program.flow[at]));
    }
  }

  std::vector<ShortStall> run() {
    for (u32 at = 0; at + 1 < units_.size(); ++at) {
      if (!program_.flow[at].is_reachable || is_long_[at]) continue;
      check_barriers(at);
      if (units_[at] != Unit::other && !program_.uses[at].writes.empty()) follow(at);
    }
    return std::move(found_);
  }

 private:
  void check_barriers(u32 at) {
    const Control& control = program_.listing[at].control;
    const u8 awaited = barriers_set_by(control) & program_.listing[at + 1].control.wait_mask;
    if (awaited == 0 || control.stall >= barrier_set_cycles || control.yield) return;
    found_.push_back({at,
                      at + 1,
                      fmt::format("barrier {}", std::countr_zero(awaited)),
                      control.stall,
                      {barrier_set_cycles, sm_ == measured_sm}});
  }

  void follow(u32 producer) {
    live_.clear();
    for (const RegisterRange& range : program_.uses[producer].writes)
      for (u8 i = 0; i < range.count; ++i) live_.push_back({range.file, u8(range.first + i)});
    std::array<u32, 16> free_at{};
    u32 cycle = 0;
    u8 set_since = 0;
    for (u32 at = producer; at + 1 < units_.size() && !is_long_[at] && !live_.empty();) {
      const Instruction& last = program_.listing[at];
      free_at[static_cast<u8>(units_[at])] = cycle + issue_interval(units_[at]);
      set_since |= barriers_set_by(last.control);
      ++at;
      cycle = std::max(cycle + last.control.stall, free_at[static_cast<u8>(units_[at])]);
      if (cycle >= longest_distance || (program_.listing[at].control.wait_mask & set_since) != 0 ||
          check(producer, at, cycle))
        return;
      for (const RegisterRange& written : program_.uses[at].writes)
        std::erase_if(live_,
                      [&](RegisterRange one) { return covers(written, one.file, one.first); });
    }
  }

  bool check(u32 producer, u32 consumer, u32 cycles) {
    const Instruction &first = program_.listing[producer], &second = program_.listing[consumer];
    if (never_run_together(first.guard, second.guard)) return false;
    const std::vector<RegisterRange>& reads = program_.uses[consumer].reads;
    for (const RegisterRange& read : reads)
      for (const RegisterRange& one : live_) {
        if (!covers(read, one.file, one.first)) continue;
        const bool is_guard = &read == reads.data() && !second.guard.always();
        const Distance least = least_distance(
            {first, second, units_[producer], units_[consumer], one.file, one.first, is_guard},
            sm_);
        if (cycles >= least.cycles) continue;
        found_.push_back({producer, consumer, register_name(one.file, one.first), cycles, least});
        return true;
      }
    return false;
  }

  const Program& program_;
  unsigned sm_;
  std::vector<Unit> units_;
  std::vector<bool> is_long_;
  std::vector<RegisterRange>
      live_;  // the producer's results, one by one, until they are overwritten
  std::vector<ShortStall> found_;
};

}  // namespace

std::vector<ShortStall> find_short_stalls(const Program& program, unsigned sm) {
  return Finder(program, sm).run();
}

}  // namespace workbench::sass
