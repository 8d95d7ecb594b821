#include "infer/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "workload/flags.hpp"

namespace workbench::infer {
namespace {

using Cause = device::Fault::Cause;
using verify::Kind;
using workload::format_dim3;
using workload::Geometry;

// Rounding is for `decide` to weigh. Here a gross agreement shows that a launch is the right one.
constexpr double gross_slack = 100;

bool has_several_warps(Dim3 block) { return block.count() > 32; }
// A tree of sums may need a power of two, and an unrolled one two warps.
bool is_usual(Dim3 block) { return has_several_warps(block) && std::has_single_bit(block.count()); }

// An early read of shared memory that is written later on is a race too.
bool is_race(const verify::Observation& seen, const Survey& survey) {
  if (!seen.failure || survey.is_starved) return false;
  const auto& [kind, reason, site, other] = *seen.failure;
  return kind == Kind::race ||
         (kind == Kind::uninitialised && other && contains(other->instruction, "LDS"));
}

bool write_alike(const Survey& first, const Survey& second) {
  const auto written = [](const emu::Footprint& footprint) {
    return footprint.updated.bytes > 0 ? footprint.touched : footprint.stored;
  };
  return std::ranges::equal(first.buffers, second.buffers, {}, written, written);
}

bool reaches_just_beyond(const Survey& survey, const OracleCase& made) {
  bool is_beyond = false;
  for (std::size_t at = 0; at < survey.buffers.size(); ++at) {
    const u64 end = survey.buffers[at].touched.end(), size = made.which.buffers[at].size_bytes();
    if (end > size + size / 4) return false;
    is_beyond |= end > size;
  }
  return is_beyond;
}

// One launch of the candidate, on one of the oracle's cases.
struct Attempt {
  enum class Outcome { matches, race, misaligned, unfit, differs };

  const LaunchRule* rule = nullptr;
  const Rehearsal* against = nullptr;
  Geometry geometry;
  Survey survey;
  Outcome outcome = Outcome::differs;

  bool matches() const { return outcome == Outcome::matches; }
  Pair pair() const { return {against->rule, rule}; }
};
using Outcome = Attempt::Outcome;

class Matcher {
 public:
  Matcher(const Side& oracle, const Problem& problem, const CaseMaker& maker, const Values& round,
          const workload::Tolerance& tolerance)
      : oracle_(oracle),
        problem_(problem),
        maker_(maker),
        draw_{round},
        gross_{tolerance, gross_slack} {}

  Pairing pair(const Side* candidate) {
    rehearse_oracle();
    if (rehearsals_.empty()) return {};
    hold_oracle();
    candidate_ = candidate;
    if (candidate == nullptr)
      pair_with_itself();
    else
      pair_with_candidate();
    return std::move(pairing_);
  }

 private:
  void rehearse_oracle() {
    const auto& rules = oracle_.learned.rules;
    std::vector<std::optional<Rehearsal>> tried(oracle_.learned.has_free_block ? rules.size() : 1);
    parallel_for(tried.size(), [&](std::size_t i) {
      tried[i] = rehearse(maker_, oracle_.prober.kernel(), draw_, rules[i]);
    });
    for (auto& each : tried)
      if (each) rehearsals_.push_back(std::move(*each));
  }

  bool agree(const Rehearsal& first, const Rehearsal& second) const {
    const auto count = &workload::Buffer::count;
    return std::ranges::equal(first.made.which.buffers, second.made.which.buffers, {}, count,
                              count) &&
           !verify::compare(first.made.which, first.seen.outputs, second.seen.outputs, gross_);
  }

  // The blocks that the oracle is right for are those that do the most and, where its results do
  // not follow from the block, agree with the most others.
  void hold_oracle() {
    const auto work = [](const Rehearsal& one) {
      return bytes_read(one.made.survey) > 0 ? bytes_read(one.made.survey)
                                             : bytes_written(one.made.survey);
    };
    const bool has_sizes =
        std::ranges::count(problem_.uses, NumberUse::Kind::size, &NumberUse::kind) > 0 &&
        !oracle_.prober.kernel().given.grid;
    u64 most = 0;
    for (const Rehearsal& one : rehearsals_)
      most = std::max(most, one.is_valid && has_sizes ? work(one) : 0);
    std::vector<const Rehearsal*> valid;
    for (const Rehearsal& one : rehearsals_)
      if (one.is_valid && work(one) >= most) valid.push_back(&one);
    for (const Rehearsal* one : valid) {
      std::vector<const Rehearsal*> group;
      std::ranges::copy_if(valid, std::back_inserter(group), [&](const Rehearsal* other) {
        return other == one || agree(*one, *other);
      });
      if (group.size() > held_.size()) held_ = std::move(group);
    }
    depends_on_block_ = held_.size() == 1 && valid.size() > 1;
    if (depends_on_block_) {
      held_ = valid;
      std::erase_if(held_, [&](const Rehearsal* one) {
        return one != valid[0] && !std::has_single_bit(one->made.geometry.block.count());
      });
    }
    const auto is_wide = [](const Rehearsal* one) {
      return has_several_warps(one->made.geometry.block);
    };
    for (const Rehearsal& one : rehearsals_)
      if (racing_ == nullptr && is_race(one.seen, one.made.survey) &&
          std::ranges::none_of(held_, is_wide))
        racing_ = &one;
    const OracleCase& first = (held_.empty() ? &rehearsals_[0] : held_[0])->made;
    for (std::size_t at = 0; at < first.which.buffers.size(); ++at)
      pairing_.has_partial_results |=
          first.geometry.grid.count() > 1 &&
          !problem_.natural_bytes(oracle_.prober.call(), at, draw_.values) &&
          first.survey.buffers[at].stored.bytes ==
              first.geometry.grid.count() * size_of(first.which.buffers[at].type);
  }

  // Other data could excuse a race at indices that are read from memory, and a single warp one in a
  // kernel that takes any block and has no barrier at all.
  static bool can_blame_race(const Side& side) {
    const Kernel& kernel = side.prober.kernel();
    return std::ranges::count(kernel.signature.slots, Slot::Elements::shared_index,
                              &Slot::elements) == 0 &&
           (!side.learned.has_free_block || kernel.given.block ||
            kernel.program.surveyor->has_barrier());
  }

  void pair_with_itself() {
    pairing_.blames_race = racing_ != nullptr && can_blame_race(oracle_);
    if (racing_ != nullptr) pairing_.pairs.push_back({racing_->rule});
    for (const Rehearsal* one : held_) pairing_.pairs.push_back({one->rule});
    if (pairing_.pairs.empty()) pairing_.pairs.push_back({rehearsals_[0].rule});
    if (racing_ != nullptr && !pairing_.blames_race && !held_.empty())
      pairing_.why_undecided = fmt::format(
          "in a block of {} it has a race: {}. If it is meant for one warp, give --block 32",
          format_dim3(racing_->made.geometry.block), racing_->seen.failure->reason);
  }

  const Rehearsal* held_at(Dim3 block) const {
    const auto found = std::ranges::find(
        held_, block, [](const Rehearsal* one) { return one->made.geometry.block; });
    return found == held_.end() ? nullptr : *found;
  }

  Attempt attempt(const LaunchRule* rule, const Geometry& geometry,
                  const Rehearsal& against) const {
    OracleCase made = against.made;
    CandidateLaunch launch = maker_.launch_candidate(candidate_->prober, made, geometry, true);
    Attempt tried{rule, &against, launch.geometry, std::move(*launch.survey)};
    if (const auto& fault = tried.survey.fault) {
      const bool is_unfit = fault->cause == Cause::beyond_shared_memory ||
                            fault->cause == Cause::trap || fault->cause == Cause::deadlock ||
                            fault->kind == device::Fault::Kind::refused;
      tried.outcome = fault->cause == Cause::misaligned ? Outcome::misaligned
                      : is_unfit                        ? Outcome::unfit
                                                        : Outcome::differs;
      return tried;
    }
    const auto seen = observe_on_emulator(candidate_->prober.kernel(), made.which, tried.geometry);
    std::vector<std::size_t> workspaces;
    for (std::size_t at = 0; at < made.which.buffers.size(); ++at)
      if (made.which.buffers[at].count != against.made.which.buffers[at].count ||
          maker_.may_be_workspace(at))
        workspaces.push_back(at);
    if (is_race(seen, tried.survey))
      tried.outcome = Outcome::race;
    else if (seen.failure && tried.survey.is_starved)
      tried.outcome = Outcome::unfit;
    else if (!seen.failure && !tried.survey.conflict &&
             (!against.is_valid ||
              !verify::compare(made.which, seen.outputs, against.seen.outputs, gross_, workspaces)))
      tried.outcome = Outcome::matches;
    return tried;
  }

  const Rehearsal& first_of_oracle() const {
    return !held_.empty() ? *held_[0] : racing_ != nullptr ? *racing_ : rehearsals_[0];
  }

  std::optional<Attempt> attempt_rule(const LaunchRule& rule) const {
    const auto geometry = geometry_for(candidate_->prober, rule, draw_);
    if (!geometry) return std::nullopt;
    const Rehearsal* same = held_at(geometry->block);
    Attempt first = attempt(&rule, *geometry, same != nullptr ? *same : first_of_oracle());
    for (const Rehearsal* other : held_)
      if (depends_on_block_ && first.outcome == Outcome::differs && other != first.against)
        if (Attempt next = attempt(&rule, *geometry, *other); next.matches()) return next;
    return first;
  }

  Attempt attempt_inherited() const {
    const Rehearsal& against = first_of_oracle();
    return attempt(nullptr, candidate_->prober.kernel().given.over(against.made.geometry), against);
  }

  u64 instructions_apart() const {
    const auto count = [](const Side& side) {
      const verify::Program& program = side.prober.kernel().program;
      return static_cast<s64>(cubin::sass_non_nop(program.module->cubin, *program.kernel));
    };
    return std::abs(count(oracle_) - count(*candidate_));
  }

  // It finds its place in the grid by the same means, and keeps as much in shared memory.
  bool has_same_frame() const {
    const auto frame = [](const Side& side) {
      const Kernel& kernel = side.prober.kernel();
      return std::tuple(kernel.signature.thread_axes, kernel.signature.block_axes,
                        kernel.reads_block_size(), kernel.program.kernel->shared_bytes,
                        kernel.signature.has_dynamic_shared);
    };
    return frame(oracle_) == frame(*candidate_);
  }

  static bool has_same_launch(const Attempt& tried) {
    const Geometry& theirs = tried.against->made.geometry;
    return tried.geometry.grid == theirs.grid && tried.geometry.block == theirs.block;
  }

  // Whether a block that it fails in is one that it must be right for, going by one that it is.
  bool must_be_right(const Attempt& failed, const Attempt& right) const {
    const Dim3 block = failed.geometry.block;
    const Signature& signature = candidate_->prober.kernel().signature;
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (!signature.block_size_axes[axis] &&
          block.*axis_of[axis] != right.geometry.block.*axis_of[axis])
        return false;
    const bool suits_oracle = held_at(block) != nullptr;
    if (failed.outcome == Outcome::misaligned) return suits_oracle || is_usual(block);
    if (!is_usual(block) || failed.outcome == Outcome::unfit) return false;
    if (!has_several_warps(right.geometry.block) &&
        (failed.outcome == Outcome::race ||
         candidate_->prober.kernel().program.surveyor->has_barrier()))
      return true;
    constexpr u64 small_edit = 16;
    return suits_oracle && has_same_launch(right) && has_same_frame() &&
           instructions_apart() <= small_edit &&
           (!depends_on_block_ || failed.outcome == Outcome::race);
  }

  void hold_candidate(const std::vector<Attempt>& attempts, const Attempt& right) {
    std::vector<std::string> passed_over, kept;
    bool fails_wider = false;
    pairing_.pairs.push_back(right.pair());
    for (const Attempt& tried : attempts) {
      if (!candidate_->learned.has_free_block) break;
      const bool is_held = tried.matches() || must_be_right(tried, right);
      if (is_held && &tried != &right) pairing_.pairs.push_back(tried.pair());
      if (is_held || is_usual(tried.geometry.block))
        (is_held ? kept : passed_over).push_back(format_dim3(tried.geometry.block));
      fails_wider |=
          !is_held && tried.outcome == Outcome::differs && is_usual(tried.geometry.block);
    }
    for (const Dim3 block : candidate_->learned.misaligned_blocks)
      if (const Rehearsal* same = held_at(block);
          same != nullptr && candidate_->learned.has_free_block && has_same_launch(right))
        pairing_.pairs.push_back({same->rule});
    if (!passed_over.empty())
      pairing_.notes.push_back(
          fmt::format("it was held to blocks of {}; it does not work in blocks of {}",
                      join(kept, " / "), join(passed_over, " / ")));
    if (fails_wider && !has_several_warps(right.geometry.block) &&
        has_several_warps(right.against->made.geometry.block))
      pairing_.why_undecided =
          "it reads its block size, but is right only in a block of one warp; if it is meant for "
          "that, give --block 32 and --baseline-block";
    if (has_same_launch(right) || !has_same_frame() || candidate_->prober.kernel().given.block)
      return;
    // A mistyped tile can be the right tile of another launch.
    constexpr u64 typo = 2;
    const bool has_other_block = !candidate_->learned.has_free_block &&
                                 !oracle_.learned.has_free_block &&
                                 right.geometry.block != right.against->made.geometry.block;
    if (((has_other_block && instructions_apart() <= typo) ||
         (right.rule->has_overlap && !right.against->rule->has_overlap)) &&
        !attempt_inherited().matches())
      pairing_.why_undecided = fmt::format(
          "it is wrong in the baseline's launch (--grid {} --block {}) and right in another "
          "(--grid {} --block {}), "
          "and the edit does not show whether that was meant; give --block and --baseline-block",
          format_dim3(right.against->made.geometry.grid),
          format_dim3(right.against->made.geometry.block), format_dim3(right.geometry.grid),
          format_dim3(right.geometry.block));
  }

  // Whether what it touches shows that this is its launch, whatever the values.
  bool is_its_launch(const Attempt& tried, const std::vector<Attempt>& attempts) const {
    if (tried.survey.fault) return false;
    const Rehearsal& against = *tried.against;
    const auto is_alike = [&](const Attempt& other) {
      return !other.survey.fault && write_alike(other.survey, tried.survey);
    };
    const bool is_alike_in_any_block =
        candidate_->learned.has_free_block && std::ranges::count_if(attempts, is_alike) >= 3;
    // Too small a block starves as well, and where it stores little nothing else shows that.
    if (tried.survey.is_starved &&
        (std::ranges::any_of(attempts,
                             [](const Attempt& other) {
                               return !other.survey.is_starved && !other.survey.fault;
                             }) ||
         (!is_alike_in_any_block &&
          stores_little(oracle_.prober.call(), first_block_of(*candidate_, tried.geometry),
                        tried.geometry.block))))
      return false;
    if (pairing_.has_partial_results) {
      return tried.geometry.grid == against.made.geometry.grid &&
             bytes_read(first_block_of(*candidate_, tried.geometry)) ==
                 bytes_read(first_block_of(oracle_, against.made.geometry));
    }
    if (write_alike(tried.survey, against.made.survey)) return true;
    // Its own bounds then say how far it goes.
    if (tried.rule->has_unguarded_axis() || against.rule->has_unguarded_axis()) return false;
    return is_alike_in_any_block ||
           (!tried.rule->has_overlap && reaches_just_beyond(tried.survey, against.made));
  }

  Survey first_block_of(const Side& side, const Geometry& geometry) const {
    return side.prober.probe(draw_.values, geometry.block, first_block, geometry.grid);
  }

  // It matches in no launch. That accuses it only where its launch is known by other means.
  void find_launch_to_blame(const std::vector<Attempt>& attempts, const Attempt& inherited) {
    constexpr u64 small_edit = 8;
    pairing_.doubt = unexplained_number(oracle_.prober.call(), problem_);
    const bool keeps_launch = std::ranges::any_of(attempts, has_same_launch) ||
                              (instructions_apart() <= small_edit && !pairing_.has_partial_results);
    for (const Attempt& tried : attempts)
      if (is_its_launch(tried, attempts)) return pairing_.pairs.push_back(tried.pair());
    if (has_same_frame() && keeps_launch) return pairing_.pairs.push_back(inherited.pair());
    const auto& fault = candidate_->learned.fault;
    const bool always_faults =
        attempts.empty() &&
        (!fault || fault->cause == Cause::misaligned || fault->cause == Cause::out_of_bounds ||
         fault->cause == Cause::beyond_shared_memory) &&
        !candidate_->learned.has_run;
    const auto is_misaligned = [](const Attempt& tried) {
      return tried.outcome == Outcome::misaligned;
    };
    pairing_.pairs.push_back(attempts.empty() ? inherited.pair() : attempts[0].pair());
    if (!always_faults && (attempts.empty() || !std::ranges::all_of(attempts, is_misaligned)))
      pairing_.doubt =
          "no launch was found in which it does the baseline's work, and it may need one that was "
          "not "
          "tried; give --grid and --block, and --baseline-grid and --baseline-block where those "
          "differ";
  }

  void pair_with_candidate() {
    const auto& rules = candidate_->learned.rules;
    std::vector<std::optional<Attempt>> tried(rules.size());
    parallel_for(rules.size(), [&](std::size_t i) { tried[i] = attempt_rule(rules[i]); });
    std::vector<Attempt> attempts;
    for (auto& each : tried)
      if (each) attempts.push_back(std::move(*each));
    const auto is_wide_match = [](const Attempt& one) {
      return one.matches() && has_several_warps(one.geometry.block);
    };
    auto right = std::ranges::find_if(attempts, is_wide_match);
    const bool races = right == attempts.end() &&
                       std::ranges::count(attempts, Outcome::race, &Attempt::outcome) > 0;
    pairing_.blames_race = races && can_blame_race(*candidate_);
    if (racing_ != nullptr && right != attempts.end()) pairing_.mended = racing_->seen.failure;
    if (right == attempts.end() || !candidate_->learned.has_free_block)
      right = std::ranges::find_if(attempts, &Attempt::matches);
    pairing_.has_match = right != attempts.end();
    if (pairing_.has_match) return hold_candidate(attempts, *right);
    const Attempt inherited = attempt_inherited();
    if (inherited.matches()) return pairing_.pairs.push_back(inherited.pair());
    find_launch_to_blame(attempts, inherited);
  }

  const Side& oracle_;
  const Side* candidate_ = nullptr;
  const Problem& problem_;
  const CaseMaker& maker_;
  Draw draw_;
  verify::Closeness gross_;
  std::vector<Rehearsal> rehearsals_;
  std::vector<const Rehearsal*> held_;
  const Rehearsal* racing_ = nullptr;  // where it is clean in no block of several warps
  bool depends_on_block_ = false;
  Pairing pairing_;
};

}  // namespace

std::string unexplained_number(const Call& call, const Problem& problem) {
  for (std::size_t i = 0; i < call.numbers.size(); ++i)
    if (const Number& number = call.numbers[i];
        number.is_count() && !number.is_hidden() && !number.given && !number.slot.is_used &&
        number.is_used_by_candidate && problem.uses[i].kind == NumberUse::Kind::value)
      return fmt::format(
          "only the candidate uses {}, and nothing says what that must be; give it with --arg",
          number.slot.name);
  return "";
}

Pairing pair_launches(const Side& oracle, const Side* candidate, const Problem& problem,
                      const CaseMaker& maker, const Values& round,
                      const workload::Tolerance& tolerance) {
  return Matcher(oracle, problem, maker, round, tolerance).pair(candidate);
}

}  // namespace workbench::infer
