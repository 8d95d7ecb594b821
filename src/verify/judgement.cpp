#include "verify/judgement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verify/rounding.hpp"
#include "workload/reference.hpp"

namespace workbench::verify {

Verdict verdict_of(Kind kind) {
  switch (kind) {
    case Kind::out_of_bounds:
    case Kind::use_after_free:
    case Kind::misaligned:
    case Kind::illegal_instruction:
    case Kind::trap:
    case Kind::crash: return Verdict::crash;
    case Kind::deadlock:
    case Kind::timeout: return Verdict::timeout;
    case Kind::unrepeatable: return Verdict::flaky;
    case Kind::build: return Verdict::build_fail;
    case Kind::undefined:
    case Kind::unsupported:
    case Kind::undecided:
    case Kind::not_run: return Verdict::skipped;
    default: return Verdict::wrong;
  }
}

std::string with_verdict(const Failure& failure) {
  return fmt::format("{}: {}", name_of(verdict_of(failure.kind)), failure.reason);
}

Decision undecided(std::string reason) { return decide({Kind::undecided, std::move(reason)}); }

Decision void_case(std::string reason) {
  Decision decision = undecided(std::move(reason));
  decision.is_void = true;
  return decision;
}

std::string advice(const Rules& rules) {
  return rules.is_inferred ? "the call was inferred, so take the real one with `workbench capture` "
                             "and --call, or give --grid, --block and an --arg for each parameter"
                           : "check the arguments and the launch, or add a reference";
}

// A fault that is the kernel's own, whatever it was called with.
bool Judgement::is_inexcusable(const Failure& failure) const {
  if (failure.kind == Kind::race) return rules.blames_race;
  return failure.is_of_schedule() || failure.kind == Kind::illegal_instruction;
}

// With a call that the user gave, no guess can be the cause.
bool Judgement::has_own_conflict() const {
  return candidate.conflict && !candidate.failure && !rules.is_inferred;
}

// The emulator goes on after such a hazard as if the code had waited.
Decision Judgement::with_values(const Failure& hazard, const Outputs& expected) const {
  if (!hazard.is_of_schedule() || candidate.outputs.empty()) return decide(hazard);
  Decision decision = decide(hazard);
  const auto difference = compare(which, candidate.outputs, expected, rules.closeness);
  if (!difference) {
    decision.notes = {"with that mended, its values would be right"};
  } else if (Decision values = weigh(*difference, expected); is_failure(values.verdict)) {
    decision.reason += "; and with that mended, its values would still be wrong: " + values.reason;
    decision.mismatch = std::move(values.mismatch);
  }
  return decision;
}

Decision Judgement::alone() const {
  if (has_own_conflict()) return decide(*candidate.conflict);
  if (!candidate.failure)
    return undecided(
        !oracle.why_no_baseline.empty()
            ? "it ran, but there is no baseline to compare with: " + oracle.why_no_baseline
            : "it ran, but there is nothing to compare with; add --compare 'ptxas -O0', "
              "--baseline FILE, or a manifest with a reference");
  const Failure& failure = *candidate.failure;
  if (!rules.is_inferred || is_inexcusable(failure) || failure.kind == Kind::unsupported)
    return decide(failure);
  return void_case(fmt::format("{}; but {}", with_verdict(failure), advice(rules)));
}

Decision Judgement::mismatch(const Difference& difference) const {
  Decision decision = decide({Kind::mismatch, describe(which, difference)});
  decision.difference = difference;
  decision.mismatch = {difference.argument, difference.count, difference.total,
                       difference.index,    difference.got,   difference.expected};
  return decision;
}

bool Judgement::is_within_own_error(const Outputs& expected) const {
  constexpr double same_order = 10;
  return oracle.own_error > 0 &&
         !compare(which, candidate.outputs, expected, {{0, same_order * oracle.own_error}});
}

// A real call cannot be made tamer, and its long sums round differently in another order. A
// mistake that is so small shifts most elements, as a lost term does.
std::optional<Decision> Judgement::as_near_miss(const Difference& difference,
                                                const Outputs& expected) const {
  const workload::Tolerance& given = rules.closeness.given;
  if (!which.is_captured || difference.tolerance.empty() || given.rtol || given.atol)
    return std::nullopt;
  Closeness wide = rules.closeness, for_most = rules.closeness;
  wide.slack *= 100;
  for_most.stray_share = 0.01;
  if (const auto gross = compare(which, candidate.outputs, expected, wide);
      gross && !gross->plausible_type)
    return std::nullopt;
  if (const auto common = compare(which, candidate.outputs, expected, for_most))
    return undecided(describe(which, *common) +
                     "; but so little may be rounding; say what is close with --rtol");
  return Decision{
      .notes = {"a few elements differ slightly, as by rounding: " + describe(which, difference)}};
}

Decision Judgement::weigh(const Difference& difference, const Outputs& expected) const {
  const std::string text = describe(which, difference);
  if (difference.plausible_type)
    return undecided(fmt::format(
        "{0}; but nothing gives that memory's type, and as {1} this is only rounding; add "
        "type = \"{1}\", or the right one, to its table in the launch's manifest",
        text, name_of(*difference.plausible_type)));
  if (const auto decision = as_near_miss(difference, expected)) return *decision;
  if (is_within_own_error(expected))
    return void_case(text + ", but rounding alone grows as large; choose smoother inputs");
  if (oracle.rounding_reach != nullptr) {
    const Rounding rounding = weigh_rounding(which, inputs, candidate.outputs, expected,
                                             *oracle.rounding_reach, rules.closeness, difference);
    if (rounding == Rounding::explains_a_few) return {.notes = {"by rounding alone, " + text}};
    if (rounding == Rounding::swamps_it) {
      Decision decision =
          void_case(text +
                    ", but the kernel amplifies rounding: the baseline moves as far when the "
                    "last bits of its inputs do; give tamer inputs, or --rtol");
      decision.amplifies_rounding = true;
      return decision;
    }
  }
  if (!rules.possible_workspaces.empty() &&
      !compare(which, candidate.outputs, expected, rules.closeness, rules.possible_workspaces)) {
    const u32 argument = which.buffers[difference.buffer].argument;
    return undecided(
        fmt::format("{0}, but the other outputs agree, and the baseline reads this one back; give "
                    "--arg {1}=scratch if it is a workspace, or --arg {1}=out if it is a result",
                    text, argument));
  }
  if (rules.is_inferred && rules.is_edit && oracle.reference == nullptr && difference.fills_gaps)
    return undecided(text +
                     ". They differ only where the baseline leaves gaps that the candidate "
                     "fills. If those are the baseline's fault, the edit mends it; to hold it to "
                     "them, give the call");
  return mismatch(difference);
}

std::optional<Difference> Judgement::difference_but_for_long_sums(const Outputs& expected) const {
  const auto is_long = [](const workload::Buffer& buffer) {
    return buffer.size_bytes() > workload::Content::small_bytes;
  };
  if (std::ranges::none_of(which.buffers, is_long)) return std::nullopt;
  Closeness strict = rules.closeness;
  strict.most_read = 0;
  return compare(which, candidate.outputs, expected, strict);
}

Decision Judgement::against(const Outputs& expected, std::string_view name) const {
  if (candidate.failure) return with_values(*candidate.failure, expected);
  Decision decision;
  if (const auto difference = compare(which, candidate.outputs, expected, rules.closeness))
    decision = weigh(*difference, expected);
  else if (const auto gap = difference_but_for_long_sums(expected))
    decision.notes = {"within the tolerance only if it sums its long input: " +
                      describe(which, *gap)};
  // A race explains why a replay differs, and no doubt of the capture excuses it.
  if ((!is_failure(decision.verdict) || which.is_captured) && has_own_conflict())
    decision = decide(*candidate.conflict);
  if (decision.verdict != Verdict::skipped) decision.checked_against = name;
  return decision;
}

Decision Judgement::against_reference() const {
  Decision decision = against(*oracle.reference, which.is_captured ? "capture" : "reference");
  if (oracle.baseline == nullptr || oracle.is_same_code) return decision;
  std::optional<Failure> failure = oracle.baseline->failure;
  if (!failure)
    if (const auto difference =
            compare(which, oracle.baseline->outputs, *oracle.reference, rules.closeness))
      failure = {Kind::mismatch, describe(which, *difference)};
  if (!failure) return decision;
  decision.baseline_error = with_verdict(*failure);
  if (decision.verdict == Verdict::pass) decision.mended = if_mended(*failure);
  return decision;
}

std::optional<Failure> Judgement::if_mended(const Failure& failure) const {
  const bool is_clean = !candidate.failure && !candidate.conflict && !candidate.outputs.empty() &&
                        has_informative_output(which, inputs, candidate.outputs);
  if (!rules.is_edit || !is_clean || !is_failure(verdict_of(failure.kind))) return std::nullopt;
  return failure;
}

bool Judgement::is_wrong_by_itself(const Failure& failure) const {
  return failure.kind == Kind::race ? rules.blames_race
                                    : failure.kind == Kind::bad_mask && !rules.is_inferred;
}

Decision Judgement::without_baseline(const std::string& error,
                                     std::optional<Failure> mended) const {
  Decision decision =
      candidate.failure && is_wrong_by_itself(*candidate.failure) ? decide(*candidate.failure)
      : has_own_conflict()                                        ? decide(*candidate.conflict)
      : mended ? void_case(fmt::format("the baseline has a fault that the candidate does not have "
                                       "({}), so nothing says whether its results are right; "
                                       "add a reference",
                                       error))
               : void_case(fmt::format("the baseline gives nothing to compare with ({}); {}", error,
                                       advice(rules)));
  decision.baseline_error = error;
  decision.mended = std::move(mended);
  return decision;
}

Decision Judgement::against_baseline() const {
  const Observation& baseline = *oracle.baseline;
  if (baseline.failure && baseline.failure->kind == Kind::unsupported)
    return decide(
        {Kind::unsupported, "the baseline could not be run: " + baseline.failure->reason});
  if (baseline.failure)
    return without_baseline(with_verdict(*baseline.failure), if_mended(*baseline.failure));
  if (!has_informative_output(which, inputs, baseline.outputs))
    return without_baseline("it wrote nothing, or only NaN", mends_overflow());
  if (rules.is_hostile && !is_finite(which, baseline.outputs))
    return without_baseline("its results are not finite", mends_overflow());
  if (baseline.conflict && rules.is_inferred)
    return without_baseline(with_verdict(*baseline.conflict), if_mended(*baseline.conflict));
  const bool may_add_conflict = candidate.conflict && !baseline.conflict && !candidate.failure;
  if (may_add_conflict && baseline.is_free_of_conflicts) return decide(*candidate.conflict);
  Decision decision = against(baseline.outputs, oracle.is_same_code ? "itself" : "baseline");
  if (decision.verdict == Verdict::pass && rules.is_edit && candidate.has_padding &&
      !baseline.has_padding)
    return undecided(
        "it stores never-written bytes, and the baseline does not; they may be a "
        "struct's padding, or a lost initialisation; give them a value");
  if (!may_add_conflict || decision.verdict != Verdict::pass) return decision;
  return undecided(candidate.conflict->reason +
                   "; the baseline could not be searched for such a race, so the inferred call may "
                   "be its cause; give the call");
}

Decision Judgement::against_oracle() const {
  const bool is_interpreted = oracle.interpretation != nullptr;
  if (oracle.reference != nullptr)
    return is_interpreted ? against_reference_and_interpreter() : against_reference();
  if (oracle.baseline == nullptr) return is_interpreted ? against_interpreter() : alone();
  const Decision decision = against_baseline();
  return is_interpreted && (decision.difference || !is_failure(decision.verdict))
             ? arbitrate(decision)
             : decision;
}

std::optional<Failure> Judgement::mends_overflow() const {
  if (!rules.is_hostile || candidate.outputs.empty() || !is_finite(which, candidate.outputs) ||
      is_finite(which, oracle.baseline->outputs))
    return std::nullopt;
  return if_mended({Kind::mismatch, "for extreme inputs it gives infinity or NaN"});
}

}  // namespace workbench::verify
