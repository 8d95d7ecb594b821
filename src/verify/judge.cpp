#include "verify/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verify/blame.hpp"
#include "verify/rounding.hpp"

namespace workbench::verify {
namespace {

using artifact::Verdict;
using workload::Outputs;

class Judge {
 public:
  Judge(Rig& rig, Evidence& evidence, const workload::Rules& rules, artifact::Record& record)
      : rig_(rig), trial_(rig.trial()), evidence_(evidence), rules_(rules), record_(record) {}

  bool decide() {
    if (trial_.expected) return against_reference();
    return evidence_.baseline ? against_baseline() : alone();
  }

 private:
  // The emulator is deterministic. On a GPU, a race shows only in launches that differ.
  Observation observe(const Subject& subject) {
    const bool is_gpu = rig_.device().stopwatch() != nullptr;
    return rig_.observe(subject, rules_, !is_gpu ? 1 : trial_.expected ? 4 : 8);
  }

  void conclude(Verdict verdict, std::string reason) {
    record_.verdict = verdict;
    record_.reason = std::move(reason);
  }

  std::string advice() const {
    return record_.inferred
               ? "the call was inferred, so give --grid, --block and an --arg for each parameter"
               : "check the arguments and the launch, or add a reference";
  }

  bool is_same_code() const {
    const auto &ours = evidence_.candidate.geometry, &theirs = evidence_.baseline->geometry;
    return record_.candidate->code_hash == record_.baseline->code_hash &&
           ours.grid == theirs.grid && ours.block == theirs.block &&
           ours.shared_bytes == theirs.shared_bytes;
  }

  std::optional<workload::Difference> compare(const Outputs& got, const Outputs& expected) const {
    return workload::compare(trial_.call.arguments, got, expected, rules_);
  }

  // Concludes, where that is what the difference from the baseline comes from.
  bool put_down_to_rounding(const workload::Difference& difference) {
    const Rounding rounding =
        weigh_rounding(rig_, *evidence_.baseline, evidence_.of_candidate.outputs,
                       evidence_.of_baseline.outputs, rules_, difference);
    if (rounding == Rounding::explains_a_few) {
      conclude(Verdict::pass, "");
      record_.notes.push_back("by rounding alone, " + describe(difference));
    } else if (rounding == Rounding::swamps_it) {
      record_.checked_against.clear();
      conclude(Verdict::skipped,
               describe(difference) +
                   ", but the kernel amplifies rounding: the baseline moves as far when the last "
                   "bits of its inputs do; give tamer inputs, or --rtol");
    }
    return rounding != Rounding::not_to_blame;
  }

  void check_candidate(const Outputs& expected, std::string_view oracle) {
    const Observation& seen = evidence_.of_candidate = observe(evidence_.candidate);
    if (seen.failure) return conclude(seen.failure->verdict, seen.failure->reason);
    const auto difference = compare(seen.outputs, expected);
    record_.checked_against = oracle;
    if (!difference) return conclude(Verdict::pass, "");
    if (!trial_.expected && put_down_to_rounding(*difference)) return;

    std::vector<Subject> witnesses = {evidence_.candidate};
    if (!trial_.expected) witnesses.push_back(*evidence_.baseline);
    const bool is_sorted = std::ranges::count(rules_.unordered, difference->argument) > 0;
    const std::string inputs =
        is_sorted ? "" : inputs_behind(rig_, witnesses, difference->argument, difference->index);
    record_.mismatch = {static_cast<u32>(difference->argument),
                        difference->count,
                        difference->total,
                        difference->index,
                        difference->got,
                        difference->expected,
                        inputs};
    conclude(Verdict::wrong, describe(*difference) + (is_sorted ? ", after sorting" : ""));
  }

  bool against_reference() {
    check_candidate(*trial_.expected, "reference");
    if (!evidence_.baseline) return true;
    if (is_same_code()) {
      evidence_.of_baseline = evidence_.of_candidate;
      record_.notes.emplace_back("compared with itself: the two cubins hold the same code");
      return true;
    }
    const Observation& seen = evidence_.of_baseline = observe(*evidence_.baseline);
    if (seen.failure)
      record_.baseline_error =
          fmt::format("{}: {}", name_of(seen.failure->verdict), seen.failure->reason);
    else if (const auto difference = compare(seen.outputs, *trial_.expected))
      record_.baseline_error = "WRONG: " + describe(*difference);
    return true;
  }

  bool against_baseline() {
    const Observation& seen = evidence_.of_baseline = observe(*evidence_.baseline);
    if (seen.failure && seen.failure->verdict == Verdict::skipped) {
      conclude(Verdict::skipped, "the baseline could not be run: " + seen.failure->reason);
      return true;
    }
    if (seen.failure || !workload::says_something(trial_, seen.outputs)) {
      record_.baseline_error =
          seen.failure ? fmt::format("{}: {}", name_of(seen.failure->verdict), seen.failure->reason)
                       : "it wrote nothing, or only NaN";
      conclude(Verdict::skipped, fmt::format("the baseline gives nothing to compare with ({}); {}",
                                             record_.baseline_error, advice()));
      return false;
    }
    const bool is_itself = is_same_code();
    if (is_itself)
      record_.notes.emplace_back("compared with itself: the two cubins hold the same code");
    check_candidate(seen.outputs, is_itself ? "itself" : "baseline");
    return true;
  }

  // With no oracle a kernel cannot pass, but it can still fail by itself.
  bool alone() {
    const Observation& seen = evidence_.of_candidate = observe(evidence_.candidate);
    if (!seen.failure) {
      conclude(Verdict::skipped,
               !record_.baseline_error.empty()
                   ? "it ran, but there is no baseline to compare with: " + record_.baseline_error
                   : "it ran, but there is nothing to compare with; add --compare 'ptxas -O0', "
                     "--baseline FILE, or a manifest with a reference");
      return true;
    }
    const auto& [verdict, reason] = *seen.failure;
    if (!record_.inferred || verdict == Verdict::skipped) {
      conclude(verdict, reason);
      return true;
    }
    conclude(Verdict::skipped, fmt::format("{}: {}; but {}", name_of(verdict), reason, advice()));
    return false;
  }

  Rig& rig_;
  const workload::Trial& trial_;
  Evidence& evidence_;
  const workload::Rules& rules_;
  artifact::Record& record_;
};

}  // namespace

bool judge(Rig& rig, Evidence& evidence, const workload::Rules& rules, artifact::Record& record) {
  return Judge(rig, evidence, rules, record).decide();
}

}  // namespace workbench::verify
