#include "sass/pending.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>

namespace workbench::sass {
namespace {

// DEPBAR's count has six bits, so older than this is all the same.
constexpr u8 oldest_rank = 64;

// Calls nested deeper are not followed. Few results stay unwaited across even one call.
constexpr std::size_t deepest_call = 8;

// One path from the producer, at the instruction that comes next.
struct Path {
  u32 at = 0;
  bool guard_holds = false;  // the producer's guard is known to be still true
  std::vector<u32> return_sites;
  // For each barrier: 0 where waiting for it does not release the registers. Else they go with the
  // n-th newest operation on that barrier, which matters to DEPBAR.
  std::array<u8, scoreboard_barriers> ranks{};
};

// Whether whatever goes wrong from `path` on also goes wrong from `other`.
bool is_covered_by(const Path& path, const Path& other) {
  return path.return_sites == other.return_sites && (path.guard_holds || !other.guard_holds) &&
         std::ranges::equal(path.ranks, other.ranks, std::greater_equal{});
}

std::optional<Conflict> find_overlap(std::span<const RegisterRange> held,
                                     std::span<const RegisterRange> touched) {
  for (const RegisterRange& a : held) {
    for (const RegisterRange& b : touched) {
      const unsigned first = std::max(a.first, b.first);
      if (a.file == b.file && first < a.first + a.count && first < b.first + b.count) {
        return Conflict{.file = a.file, .index = first};
      }
    }
  }
  return std::nullopt;
}

// `DEPBAR.LE SB0, 0x2, {4,3}` waits until at most 2 operations are left on barrier 0, and for the
// barriers in the set.
bool releases(const Instruction& instruction, const Path& path) {
  u64 awaited = instruction.control.wait_mask;
  const std::vector<Operand>& operands = instruction.operands;
  if (operands.size() >= 2 && operands[0].kind == OperandKind::scoreboard &&
      operands[0].index < scoreboard_barriers) {
    if (path.ranks[operands[0].index] > operands[1].value) return true;
    if (operands.back().kind == OperandKind::scoreboard_set) awaited |= operands.back().value;
  }
  if (operands.size() == 1 && operands[0].kind == OperandKind::scoreboard_set)
    awaited |= operands[0].value;
  for (unsigned barrier = 0; barrier < scoreboard_barriers; ++barrier) {
    if (path.ranks[barrier] > 0 && (awaited >> barrier & 1U) != 0) return true;
  }
  return false;
}

std::vector<RegisterRange> held_registers(const Program& program, u32 producer, Held held) {
  const RegisterUse& use = program.uses[producer];
  std::vector<RegisterRange> ranges = held == Held::sources ? use.reads : use.writes;
  std::erase_if(ranges, [&](RegisterRange range) {
    // Uniform registers and predicates are read as the instruction issues.
    if (held == Held::sources) return range.file != RegisterFile::vector;
    const bool is_early =
        range.file == RegisterFile::predicate && has_early_predicates(program.queues[producer]);
    return is_early != (held == Held::early_results);
  });
  return ranges;
}

class Follower {
 public:
  Follower(const Program& program, u32 producer, Held held)
      : program_(program),
        producer_(producer),
        held_(held),
        guard_(program.listing[producer].guard),
        registers_(held_registers(program, producer, held)) {}

  Trace run() {
    if (registers_.empty() || is_never(guard_)) return {};
    Path start{.at = producer_, .guard_holds = !guard_.always()};
    issue(start, true);
    ++start.at;
    open_.push_back(start);
    while (!open_.empty() && !trace_.conflict) {
      Path path = std::move(open_.front());
      open_.pop_front();
      while (step(path)) ++path.at;
    }
    return trace_;
  }

 private:
  static bool is_never(Guard guard) { return guard.index == true_predicate && guard.inverted; }

  // Whether the instruction runs in the lanes that ran the producer, where that is known.
  std::optional<bool> runs(const Path& path) const {
    const Guard guard = program_.listing[path.at].guard;
    if (guard.index == true_predicate) return !guard.inverted;
    if (path.guard_holds && guard.index == guard_.index && guard.uniform == guard_.uniform) {
      return guard.inverted == guard_.inverted;
    }
    return std::nullopt;
  }

  bool is_in_order(u32 later) const {
    const auto in_order = held_ == Held::results ? writes_in_order : reads_in_order;
    return in_order(program_.queues[producer_], program_.queues[later]);
  }

  std::optional<Conflict> find_conflict(u32 at) const {
    const RegisterUse& use = program_.uses[at];
    auto conflict = held_ != Held::sources ? find_overlap(registers_, use.reads) : std::nullopt;
    const bool is_read = conflict.has_value();
    if (!is_read && !is_in_order(at)) conflict = find_overlap(registers_, use.writes);
    if (!conflict) return std::nullopt;
    return Conflict{at, is_read, conflict->file, conflict->index};
  }

  // `covers` says that this instruction's barriers also stand for the producer.
  void issue(Path& path, bool covers) const {
    const auto count = [&](u8 barrier, bool releases_us) {
      if (barrier >= scoreboard_barriers) return;
      u8& rank = path.ranks[barrier];
      if ((rank > 0 || releases_us) && rank < oldest_rank) ++rank;
    };
    const Control& control = program_.listing[path.at].control;
    count(control.read_barrier, covers && held_ != Held::results);
    count(control.write_barrier, covers);

    const auto file = guard_.uniform ? RegisterFile::uniform_predicate : RegisterFile::predicate;
    const RegisterRange guard{file, guard_.index, 1};
    if (find_overlap({&guard, 1}, program_.uses[path.at].writes)) path.guard_holds = false;
  }

  bool is_new(const Path& path) {
    std::vector<Path>& seen = seen_[path.at];
    if (std::ranges::any_of(seen, [&](const Path& old) { return is_covered_by(path, old); })) {
      return false;
    }
    seen.push_back(path);
    return true;
  }

  // Takes one instruction, and returns whether the path goes on to the next.
  bool step(Path& path) {
    if (path.at >= program_.listing.size()) return false;
    const FlowStep& flow = program_.flow[path.at];
    if (flow.is_join && !is_new(path)) return false;
    if (releases(program_.listing[path.at], path)) return false;

    const std::optional<bool> known_to_run = runs(path);
    const bool may_run = known_to_run.value_or(true);
    if (may_run) trace_.conflict = find_conflict(path.at);
    if (trace_.conflict) return false;
    if (may_run && held_ == Held::sources &&
        drains_sources(program_.listing[path.at], program_.queues[producer_]))
      return false;
    if (may_run && drains_results(program_.listing[path.at], program_.queues[path.at],
                                  program_.queues[producer_]))
      return false;
    issue(path, is_in_order(path.at));

    if (flow.transfer == Transfer::none || !may_run) return true;
    transfer(path, flow);
    return flow.has_condition || !known_to_run;
  }

  void transfer(Path path, const FlowStep& flow) {
    std::vector<u32> targets = flow.targets;
    std::vector<u32>& sites = path.return_sites;
    if (flow.transfer == Transfer::back && !sites.empty()) {
      targets = {sites.back()};
      sites.pop_back();
    } else if (flow.transfer == Transfer::call && std::ranges::count(sites, path.at + 1) == 0) {
      sites.push_back(path.at + 1);
      if (sites.size() > deepest_call) targets.clear();
    }
    if (targets.empty() && flow.transfer != Transfer::stop) trace_.lost_at = path.at;
    for (const u32 target : targets) {
      path.at = target;
      open_.push_back(path);
    }
  }

  const Program& program_;
  u32 producer_;
  Held held_;
  Guard guard_;
  std::vector<RegisterRange> registers_;
  std::deque<Path> open_;
  std::map<u32, std::vector<Path>> seen_;
  Trace trace_;
};

}  // namespace

Trace follow(const Program& program, u32 producer, Held held) {
  return Follower(program, producer, held).run();
}

}  // namespace workbench::sass
