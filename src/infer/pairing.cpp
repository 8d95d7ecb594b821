#include "infer/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "infer/attempt.hpp"
#include "workload/flags.hpp"

namespace workbench::infer {
namespace {

using Cause = device::Fault::Cause;
using workload::format_dim3;
using workload::Geometry;

// A tree of sums may need a power of two, and an unrolled one two warps.
bool is_usual(Dim3 block) { return has_several_warps(block) && std::has_single_bit(block.count()); }

bool write_alike(const Survey& first, const Survey& second) {
  const auto written = [](const emu::Footprint& footprint) {
    return footprint.updated.bytes > 0 ? footprint.touched : footprint.stored;
  };
  return std::ranges::equal(first.buffers, second.buffers, {}, written, written);
}

// Whether its shared arrays hold this block and none twice as large, as their author's would.
bool is_sized_for(Dim3 block, const Learned& learned) {
  return std::ranges::count(learned.oversized_blocks, 2 * block.count(), &Dim3::count) > 0;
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

using Outcome = Attempt::Outcome;

// Other data could excuse a race at indices that are read from memory, and a single warp one in a
// kernel that takes any block and has no barrier at all.
bool can_blame_race(const Side& side, bool is_within_warp = false) {
  const Kernel& kernel = side.prober.kernel();
  return std::ranges::count(kernel.signature.slots, Slot::Elements::shared_index,
                            &Slot::elements) == 0 &&
         (is_within_warp || !side.learned.has_free_block || kernel.given.block ||
          kernel.program.surveyor->has_barrier());
}

Pairing pair_with_itself(const Side& side, const OracleBlocks& blocks) {
  Pairing pairing{.has_partial_results = blocks.has_partial_results()};
  const Rehearsal* racing = blocks.racing();
  pairing.blames_race =
      racing != nullptr && can_blame_race(side, racing->seen.failure->is_within_warp);
  if (racing != nullptr) pairing.pairs.push_back({racing->rule});
  for (const Rehearsal* one : blocks.held()) pairing.pairs.push_back({one->rule});
  if (pairing.pairs.empty()) pairing.pairs.push_back({blocks.first().rule});
  if (racing != nullptr && !pairing.blames_race && !blocks.held().empty())
    pairing.why_undecided = fmt::format(
        "in a block of {} it has a race: {}. If it is meant for one warp, give --block 32",
        format_dim3(racing->made.geometry.block), racing->seen.failure->reason);
  return pairing;
}

Pair pair_of(const Attempt& tried) { return {tried.against->rule, tried.rule}; }

class Matcher {
 public:
  Matcher(const Side& oracle, const Side& candidate, const Problem& problem,
          const OracleBlocks& blocks)
      : oracle_(oracle),
        candidate_(candidate),
        problem_(problem),
        blocks_(blocks),
        pairing_{.has_partial_results = blocks.has_partial_results()} {}

  Pairing pair() {
    pair_with_candidate();
    return std::move(pairing_);
  }

 private:
  u64 instructions_apart() const {
    const auto count = [](const Side& side) {
      const verify::Program& program = side.prober.kernel().program;
      return static_cast<s64>(cubin::sass_non_nop(program.module->cubin, *program.kernel));
    };
    return std::abs(count(oracle_) - count(candidate_));
  }

  // It finds its place in the grid by the same means, and keeps as much in shared memory.
  bool has_same_frame() const {
    const auto frame = [](const Side& side) {
      const Kernel& kernel = side.prober.kernel();
      return std::tuple(kernel.signature.thread_axes, kernel.signature.block_axes,
                        kernel.reads_block_size(), kernel.program.kernel->shared_bytes,
                        kernel.signature.has_dynamic_shared);
    };
    return frame(oracle_) == frame(candidate_);
  }

  static bool has_same_launch(const Attempt& tried) {
    const Geometry& theirs = tried.against->made.geometry;
    return tried.geometry.grid == theirs.grid && tried.geometry.block == theirs.block;
  }

  // Whether a block that it fails in is one that it must be right for, going by one that it is.
  bool must_be_right(const Attempt& failed, const Attempt& right) const {
    const Dim3 block = failed.geometry.block;
    const Signature& signature = candidate_.prober.kernel().signature;
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (!signature.block_size_axes[axis] &&
          block.*axis_of[axis] != right.geometry.block.*axis_of[axis])
        return false;
    const bool suits_oracle = blocks_.held_at(block) != nullptr;
    if (failed.outcome == Outcome::misaligned) return suits_oracle || is_usual(block);
    if (!is_usual(block) || failed.outcome == Outcome::unfit) return false;
    // In another grid, its blocks are meant to give other results.
    if (pairing_.has_partial_results && failed.outcome == Outcome::differs &&
        !has_same_launch(failed))
      return false;
    if (!has_several_warps(right.geometry.block) &&
        (failed.outcome == Outcome::race ||
         candidate_.prober.kernel().program.surveyor->has_barrier()))
      return true;
    if (suits_oracle && !blocks_.depends_on_block() &&
        block.count() > right.geometry.block.count() && is_sized_for(block, candidate_.learned))
      return true;
    constexpr u64 small_edit = 16;
    return suits_oracle && has_same_launch(right) && has_same_frame() &&
           instructions_apart() <= small_edit &&
           (!blocks_.depends_on_block() || failed.outcome == Outcome::race);
  }

  void hold_candidate(const std::vector<Attempt>& attempts, const Attempt& right) {
    std::vector<std::string> passed_over, kept;
    bool fails_wider = false;
    pairing_.pairs.push_back(pair_of(right));
    for (const Attempt& tried : attempts) {
      if (!candidate_.learned.has_free_block) break;
      const bool is_held = tried.matches() || must_be_right(tried, right);
      if (is_held && &tried != &right) pairing_.pairs.push_back(pair_of(tried));
      const bool has_oracle =
          !blocks_.depends_on_block() || blocks_.held_at(tried.geometry.block) != nullptr;
      if (!tried.survey.fault && !pairing_.mended &&
          std::ranges::count(oracle_.learned.misaligned_blocks, tried.geometry.block) > 0)
        pairing_.mended = {verify::Kind::misaligned, "a misaligned access in a block of " +
                                                         format_dim3(tried.geometry.block)};
      if (is_held || (is_usual(tried.geometry.block) && has_oracle))
        (is_held ? kept : passed_over).push_back(format_dim3(tried.geometry.block));
      fails_wider |=
          !is_held && tried.outcome == Outcome::differs && is_usual(tried.geometry.block);
    }
    for (const Dim3 block : candidate_.learned.misaligned_blocks)
      if (const Rehearsal* same = blocks_.held_at(block);
          same != nullptr && candidate_.learned.has_free_block && has_same_launch(right))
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
    if (has_same_launch(right) || !has_same_frame() || candidate_.prober.kernel().given.block)
      return;
    // A mistyped tile can be the right tile of another launch.
    constexpr u64 typo = 2;
    const bool has_other_block = !candidate_.learned.has_free_block &&
                                 !oracle_.learned.has_free_block &&
                                 right.geometry.block != right.against->made.geometry.block;
    if (((has_other_block && !candidate_.prober.kernel().is_retuned &&
          instructions_apart() <= typo) ||
         (right.rule->has_overlap && !right.against->rule->has_overlap)) &&
        !attempt_inherited(candidate_, blocks_).matches())
      pairing_.why_undecided = fmt::format(
          "it is wrong in the baseline's launch (--grid {} --block {}) and right in another "
          "(--grid {} --block {}), and the edit does not show whether that was meant; give --block "
          "and --baseline-block",
          format_dim3(right.against->made.geometry.grid),
          format_dim3(right.against->made.geometry.block), format_dim3(right.geometry.grid),
          format_dim3(right.geometry.block));
  }

  // Whether what it touches shows that this is its launch, whatever the values.
  bool is_its_launch(const Attempt& tried, const std::vector<Attempt>& attempts) const {
    if (tried.survey.fault) return false;
    const Rehearsal& against = *tried.against;
    // One block with a thread for each element has no other launch.
    if (tried.rule->block.width && candidate_.prober.kernel().signature.block_axes == Axes{} &&
        !pairing_.has_partial_results)
      return true;
    const auto is_alike = [&](const Attempt& other) {
      return !other.survey.fault && write_alike(other.survey, tried.survey);
    };
    const bool is_alike_in_any_block =
        candidate_.learned.has_free_block && std::ranges::count_if(attempts, is_alike) >= 3;
    // Too small a block starves as well, and where it stores little nothing else shows that.
    if (tried.survey.is_starved &&
        (std::ranges::any_of(attempts,
                             [](const Attempt& other) {
                               return !other.survey.is_starved && !other.survey.fault;
                             }) ||
         (!is_alike_in_any_block &&
          stores_little(oracle_.prober.call(), first_block_of(candidate_, tried.geometry),
                        tried.geometry.block))))
      return false;
    if (pairing_.has_partial_results) {
      return tried.geometry.grid == against.made.geometry.grid &&
             bytes_read(first_block_of(candidate_, tried.geometry)) ==
                 bytes_read(first_block_of(oracle_, against.made.geometry));
    }
    if (write_alike(tried.survey, against.made.survey)) return true;
    // Its own bounds then say how far it goes.
    if (tried.rule->has_unguarded_axis() || against.rule->has_unguarded_axis()) return false;
    return is_alike_in_any_block ||
           (!tried.rule->has_overlap && reaches_just_beyond(tried.survey, against.made));
  }

  Survey first_block_of(const Side& side, const Geometry& geometry) const {
    return side.prober.probe(blocks_.draw().values, geometry.block, first_block, geometry.grid);
  }

  // It matches in no launch. That accuses it only where its launch is known by other means.
  void find_launch_to_blame(const std::vector<Attempt>& attempts, const Attempt& inherited) {
    constexpr u64 small_edit = 8;
    pairing_.doubt = unexplained_number(oracle_.prober.call(), problem_);
    const bool keeps_launch = std::ranges::any_of(attempts, has_same_launch) ||
                              (instructions_apart() <= small_edit && !pairing_.has_partial_results);
    for (const Attempt& tried : attempts)
      if (is_its_launch(tried, attempts)) return pairing_.pairs.push_back(pair_of(tried));
    if (has_same_frame() && keeps_launch) return pairing_.pairs.push_back(pair_of(inherited));
    const auto& fault = candidate_.learned.fault;
    const bool always_faults =
        attempts.empty() &&
        (!fault || fault->cause == Cause::misaligned || fault->cause == Cause::out_of_bounds ||
         fault->cause == Cause::beyond_shared_memory) &&
        !candidate_.learned.has_run;
    const auto is_misaligned = [](const Attempt& tried) {
      return tried.outcome == Outcome::misaligned;
    };
    pairing_.pairs.push_back(attempts.empty() ? pair_of(inherited) : pair_of(attempts[0]));
    if (!always_faults && (attempts.empty() || !std::ranges::all_of(attempts, is_misaligned)))
      pairing_.doubt =
          "no launch was found in which it does the baseline's work, and it may need one that was "
          "not tried; give --grid and --block, and --baseline-grid and --baseline-block where "
          "those differ";
  }

  void pair_with_candidate() {
    const std::vector<Attempt> attempts = attempt_each_rule(candidate_, blocks_);
    const auto is_wide_match = [](const Attempt& one) {
      return one.matches() && has_several_warps(one.geometry.block);
    };
    auto right = std::ranges::find_if(attempts, is_wide_match);
    const bool races = right == attempts.end() &&
                       std::ranges::count(attempts, Outcome::race, &Attempt::outcome) > 0;
    pairing_.blames_race = races && can_blame_race(candidate_);
    if (blocks_.racing() != nullptr && right != attempts.end())
      pairing_.mended = blocks_.racing()->seen.failure;
    if (right == attempts.end() || !candidate_.learned.has_free_block)
      right = std::ranges::find_if(attempts, &Attempt::matches);
    pairing_.has_match = right != attempts.end();
    if (pairing_.has_match) return hold_candidate(attempts, *right);
    const Attempt inherited = attempt_inherited(candidate_, blocks_);
    if (inherited.matches()) return pairing_.pairs.push_back(pair_of(inherited));
    find_launch_to_blame(attempts, inherited);
  }

  const Side &oracle_, &candidate_;
  const Problem& problem_;
  const OracleBlocks& blocks_;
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
  const OracleBlocks blocks(oracle, problem, maker, round, tolerance);
  if (!blocks.has_run()) return {};
  return candidate == nullptr ? pair_with_itself(oracle, blocks)
                              : Matcher(oracle, *candidate, problem, blocks).pair();
}

}  // namespace workbench::infer
