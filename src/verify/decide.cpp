#include "verify/decide.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verify/rounding.hpp"
#include "workload/reference.hpp"

namespace workbench::verify {
namespace {

using artifact::Verdict;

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

artifact::Finding finding_of(const Failure& failure) {
  return {failure.kind, failure.site, failure.other};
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

std::string describe_changed_bits(const Case& which, const Outputs& now, const Outputs& first) {
  for (std::size_t at = 0; at < now.size(); ++at) {
    if (now[at].bytes == first[at].bytes) continue;
    const workload::Type type = which.buffers[at].type;
    const u64 byte =
        std::ranges::mismatch(now[at].bytes, first[at].bytes).in1 - now[at].bytes.begin();
    const u64 index = byte / size_of(type);
    return fmt::format("{}, element {}: its bits changed from {:#x} to {:#x}",
                       which.buffers[at].label(), index, load(type, first[at].bytes, index),
                       load(type, now[at].bytes, index));
  }
  return "";
}

// Memory that was not captured, or another order of atomics, can lead to all of these.
bool could_be_of_capture(const Decision& decision, const Observation& candidate) {
  switch (decision.finding ? decision.finding->kind : Kind::undecided) {
    case Kind::out_of_bounds: return !candidate.failure->is_near_buffer;
    case Kind::mismatch:
    case Kind::changed_input:
    case Kind::unrepeatable:
    case Kind::misaligned:
    case Kind::illegal_instruction:
    case Kind::trap:
    case Kind::crash:
    case Kind::deadlock:
    case Kind::timeout: return true;
    default: return false;
  }
}

struct Judgement {
  const Case& which;
  const Inputs& inputs;
  const Observation& candidate;
  const Oracle& oracle;
  const Rules& rules;

  // A fault that is the kernel's own, whatever it was called with.
  bool is_inexcusable(const Failure& failure) const {
    if (failure.kind == Kind::race) return rules.blames_race;
    return failure.is_of_schedule() || failure.kind == Kind::illegal_instruction;
  }

  // With a call that the user gave, no guess can be the cause.
  bool has_own_conflict() const {
    return candidate.conflict && !candidate.failure && !rules.is_inferred;
  }

  // The emulator goes on after such a hazard as if the code had waited.
  Decision with_values(const Failure& hazard, const Outputs& expected) const {
    if (!hazard.is_of_schedule() || candidate.outputs.empty()) return decide(hazard);
    Decision decision = decide(hazard);
    const auto difference = compare(which, candidate.outputs, expected, rules.closeness);
    if (!difference) {
      decision.notes = {"with that mended, its values would be right"};
    } else if (Decision values = weigh(*difference, expected); is_failure(values.verdict)) {
      decision.reason +=
          "; and with that mended, its values would still be wrong: " + values.reason;
      decision.mismatch = std::move(values.mismatch);
    }
    return decision;
  }

  Decision alone() const {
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

  Decision mismatch(const Difference& difference) const {
    Decision decision = decide({Kind::mismatch, describe(which, difference)});
    decision.difference = difference;
    decision.mismatch = {difference.argument, difference.count, difference.total,
                         difference.index,    difference.got,   difference.expected};
    return decision;
  }

  bool is_within_own_error(const Outputs& expected) const {
    constexpr double same_order = 10;
    return oracle.own_error > 0 &&
           !compare(which, candidate.outputs, expected, {{0, same_order * oracle.own_error}});
  }

  // A real call cannot be made tamer, and its long sums round differently in another order. A
  // mistake that is so small shifts most elements, as a lost term does.
  std::optional<Decision> as_near_miss(const Difference& difference,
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
    return Decision{.notes = {"a few elements differ slightly, as by rounding: " +
                              describe(which, difference)}};
  }

  Decision weigh(const Difference& difference, const Outputs& expected) const {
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
      return undecided(fmt::format(
          "{0}, but the other outputs agree, and the baseline reads this one back; give "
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

  std::optional<Difference> difference_but_for_long_sums(const Outputs& expected) const {
    const auto is_long = [](const workload::Buffer& buffer) {
      return buffer.size_bytes() > workload::Content::small_bytes;
    };
    if (std::ranges::none_of(which.buffers, is_long)) return std::nullopt;
    Closeness strict = rules.closeness;
    strict.most_read = 0;
    return compare(which, candidate.outputs, expected, strict);
  }

  Decision against(const Outputs& expected, std::string_view name) const {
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

  Decision against_reference() const {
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

  std::optional<Failure> if_mended(const Failure& failure) const {
    const bool is_clean = !candidate.failure && !candidate.conflict && !candidate.outputs.empty() &&
                          has_informative_output(which, inputs, candidate.outputs);
    if (!rules.is_edit || !is_clean || !is_failure(verdict_of(failure.kind))) return std::nullopt;
    return failure;
  }

  bool is_wrong_by_itself(const Failure& failure) const {
    return failure.kind == Kind::race ? rules.blames_race
                                      : failure.kind == Kind::bad_mask && !rules.is_inferred;
  }

  Decision without_baseline(const std::string& error, std::optional<Failure> mended = {}) const {
    Decision decision =
        candidate.failure && is_wrong_by_itself(*candidate.failure) ? decide(*candidate.failure)
        : has_own_conflict()                                        ? decide(*candidate.conflict)
        : mended
            ? void_case(fmt::format("the baseline has a fault that the candidate does not have "
                                    "({}), so nothing says whether its results are right; "
                                    "add a reference",
                                    error))
            : void_case(fmt::format("the baseline gives nothing to compare with ({}); {}", error,
                                    advice(rules)));
    decision.baseline_error = error;
    decision.mended = std::move(mended);
    return decision;
  }

  Decision against_baseline() const {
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
    return undecided(
        candidate.conflict->reason +
        "; the baseline could not be searched for such a race, so the inferred call may "
        "be its cause; give the call");
  }

  // With an inferred call, the call may be to blame, and other cases may still decide.
  Decision left_open(Kind kind, const std::string& reason) const {
    Decision decision = decide({kind, reason});
    decision.is_void = rules.is_inferred;
    if (rules.is_inferred && kind == Kind::undefined) decision.reason += "; " + advice(rules);
    return decision;
  }

  // Other cases make up for one that rounding drowns or that a guess made undefined, but they do
  // not for a difference that any call may meet.
  Decision open_difference(const std::string& difference, const interp::Opening& opening) const {
    const bool is_free = excuses_any_value(opening.why);
    const std::string reason = fmt::format(
        "{}; but {} {}", difference,
        is_free
            ? "PTX leaves that open, as it depends on"
            : "the interpreter cannot tell whether that is allowed, as its results may depend on",
        describe(opening));
    const Kind kind = is_free ? Kind::undefined : Kind::undecided;
    const bool is_of_inputs = opening.why <= interp::Why::rounding || is_undefined(opening.why);
    return is_of_inputs ? left_open(kind, reason) : decide({kind, reason});
  }

  Decision without_interpreter(const Failure& failure) const {
    if (candidate.failure || has_own_conflict()) return alone();
    const auto& doubt = oracle.interpretation->doubt;
    if (failure.kind != Kind::unsupported && !doubt)
      return left_open(Kind::undefined, "the kernel is undefined: " + failure.reason);
    return left_open(
        failure.kind == Kind::unsupported ? failure.kind : Kind::undecided,
        fmt::format(
            "it ran, but there is nothing to compare with, as {}; add --compare "
            "'ptxas -O0', --baseline FILE, or a manifest with a reference",
            failure.kind == Kind::unsupported
                ? failure.reason
                : fmt::format("the interpreter stops ({}) after a choice that depends on {}",
                              failure.reason, describe(*doubt))));
  }

  // These are no better known for the interpreter's having run cleanly. It has no stack to run out
  // of, and one of its steps may be a long subroutine.
  static bool is_beyond_interpreter(const Failure& failure) {
    return failure.kind == Kind::race || failure.kind == Kind::bad_mask ||
           failure.kind == Kind::timeout || failure.is_of_stack ||
           failure.kind == Kind::reads_output || failure.kind == Kind::unrepeatable;
  }

  Decision against_interpreter() const {
    const Interpretation& meant = *oracle.interpretation;
    if (meant.failure) return without_interpreter(*meant.failure);
    if (const auto& failure = candidate.failure) {
      if (!meant.is_decisive() || is_beyond_interpreter(*failure)) return alone();
      Decision decision = with_values(*failure, meant.outputs);
      if (is_failure(decision.verdict))
        decision.notes.emplace_back("the interpreter runs its PTX with no fault");
      return decision;
    }
    if (has_own_conflict()) return alone();
    if (const LooseWord* word = meant.find_undefined())
      return left_open(Kind::undefined,
                       fmt::format("the kernel is undefined: what it stores in {} depends on {}",
                                   which.buffers[word->buffer].label(), describe(*word->opening)));
    const Fit fit = fit_to(meant, which, candidate.outputs, rules.closeness);
    if (fit.open) return open_difference(describe(which, *fit.open), fit.opening);
    if (!fit.wrong && !has_informative_output(which, inputs, candidate.outputs))
      return void_case("it wrote nothing, or only NaN; " + advice(rules));
    Decision decision = fit.wrong ? mismatch(*fit.wrong) : Decision{};
    decision.checked_against = "interpreter";
    if (!fit.wrong)
      decision.notes = {
          "for these inputs, this shows a right compilation and no fault, not a right algorithm; "
          "for "
          "that, add --baseline FILE or a manifest with a reference"};
    return decision;
  }

  // The interpreter takes the place of a baseline.
  Decision against_reference_and_interpreter() const {
    Decision decision = against_reference();
    const Interpretation& meant = *oracle.interpretation;
    const auto difference = meant.failure ? std::nullopt
                            : fit_to(meant, which, *oracle.reference, rules.closeness).wrong
                                ? compare(which, meant.outputs, *oracle.reference, rules.closeness)
                                : std::nullopt;
    if (meant.failure)
      decision.baseline_error = with_verdict(*meant.failure);
    else if (difference)
      decision.baseline_error = with_verdict({Kind::mismatch, describe(which, *difference)});
    if (meant.failure || candidate.failure) return decision;
    Decision second = against_interpreter();
    if (decision.verdict == Verdict::pass && is_failure(second.verdict)) return second;
    if (!decision.difference) return decision;
    decision.notes.push_back(is_failure(second.verdict) ? "that is not what its PTX means"
                             : second.verdict == Verdict::pass
                                 ? "that is what its PTX means, so the assembler is not to blame"
                                 : "against the interpreter: " + second.reason);
    return decision;
  }

  // Two builds of one PTX differ, if only by what could be rounding.
  Decision arbitrate(Decision decision) const {
    const Interpretation& meant = *oracle.interpretation;
    const bool is_accused = is_failure(decision.verdict);
    if (meant.doubt)
      return is_accused && excuses_any_value(meant.doubt->why)
                 ? open_difference(decision.reason, *meant.doubt)
                 : decision;
    if (const auto& failure = meant.failure) {
      if (!is_accused || failure->kind == Kind::unsupported) return decision;
      if (failure->kind == Kind::uninitialised) return without_interpreter(*failure);
      decision.notes.push_back("the kernel itself is at fault: " + failure->reason);
      return decision;
    }
    const Fit ours = fit_to(meant, which, candidate.outputs, rules.closeness);
    const Fit theirs = fit_to(meant, which, oracle.baseline->outputs, rules.closeness);
    if (is_accused && ours.wrong && !theirs.wrong) {
      decision.notes.emplace_back("the interpreter finds the candidate wrong too");
    } else if (ours.wrong || theirs.wrong || (is_accused && !ours.open && !theirs.open)) {
      decision = against_interpreter();
      if (theirs.wrong)
        decision.baseline_error = with_verdict({Kind::mismatch, describe(which, *theirs.wrong)});
    } else if (const Fit& open = ours.open ? ours : theirs;
               is_accused && excuses_any_value(open.opening.why)) {
      return open_difference(decision.reason, open.opening);
    }
    return decision;
  }

  // For the other reasons, the interpreter may just have lost track of narrow bounds.
  static bool excuses_any_value(interp::Why why) {
    return is_undefined(why) || why == interp::Why::widening ||
           why == interp::Why::negative_remainder || why == interp::Why::stale;
  }

  Decision against_oracle() const {
    const bool is_interpreted = oracle.interpretation != nullptr;
    if (oracle.reference != nullptr)
      return is_interpreted ? against_reference_and_interpreter() : against_reference();
    if (oracle.baseline == nullptr) return is_interpreted ? against_interpreter() : alone();
    const Decision decision = against_baseline();
    return is_interpreted && (decision.difference || !is_failure(decision.verdict))
               ? arbitrate(decision)
               : decision;
  }

  std::optional<Failure> mends_overflow() const {
    if (!rules.is_hostile || candidate.outputs.empty() || !is_finite(which, candidate.outputs) ||
        is_finite(which, oracle.baseline->outputs))
      return std::nullopt;
    return if_mended({Kind::mismatch, "for extreme inputs it gives infinity or NaN"});
  }
};

}  // namespace

Decision decide(const Failure& failure) {
  return {verdict_of(failure.kind), failure.reason, finding_of(failure)};
}

Decision decide(const Observation& launch) {
  if (launch.failure) return decide(*launch.failure);
  if (launch.conflict) return decide(*launch.conflict);
  return {.checked_against = "program", .notes = launch.notes};
}

Decision decide(const Case& which, const Inputs& inputs, const Observation& candidate,
                const Oracle& oracle, const Rules& rules) {
  const Judgement judgement{which, inputs, candidate, oracle, rules};
  Decision decision = judgement.against_oracle();
  if (oracle.same_bits != nullptr && !candidate.failure)
    if (std::string change = describe_changed_bits(which, candidate.outputs, *oracle.same_bits);
        !change.empty() && decision.verdict == oracle.verdict_of_those)
      decision = decide({Kind::unrepeatable, std::move(change)});
  decision.could_be_of_capture = which.is_captured && could_be_of_capture(decision, candidate);
  const std::string& doubt =
      decision.could_be_of_capture && rules.doubt.empty() ? rules.doubt_of_capture : rules.doubt;
  if (is_failure(decision.verdict) && !doubt.empty()) {
    const artifact::Finding suspected = *decision.finding;
    decision = undecided(fmt::format("{}; but {}", decision.reason, doubt));
    decision.finding->site = suspected.site;
  }
  if (!is_failure(decision.verdict)) {
    decision.notes.insert(decision.notes.end(), candidate.notes.begin(), candidate.notes.end());
    if (candidate.conflict && decision.verdict == Verdict::pass)
      decision.notes.push_back("with the inferred call it has " + candidate.conflict->reason);
  }
  if (oracle.is_same_code)
    decision.notes.emplace_back("compared with itself: the two cubins hold the same code");
  return decision;
}

Conclusion decide(std::span<const CaseDecision> cases, const Rules& rules) {
  const auto first = [&](const auto& wanted) {
    return static_cast<std::size_t>(std::ranges::find_if(cases, wanted) - cases.begin());
  };
  const auto passes = [](const CaseDecision& one) { return one.decision.verdict == Verdict::pass; };
  const std::size_t failed = first([](auto& one) { return is_failure(one.decision.verdict); });
  const std::size_t open = first(
      [&](auto& one) { return !passes(one) && (!one.decision.is_void || !rules.is_inferred); });
  const std::size_t passed =
      first([&](auto& one) { return passes(one) && one.purpose != Purpose::small_sizes; });
  const std::size_t mended = first([](auto& one) { return one.decision.mended.has_value(); });

  Conclusion conclusion{.passed = static_cast<u32>(std::ranges::count_if(cases, passes))};
  for (const std::size_t choice : {mended, passed, open, failed})
    if (choice < cases.size()) conclusion.shown = choice;
  // Where rounding drowns the usual inputs, the values of odder ones show nothing either.
  if (rules.is_inferred && cases[0].decision.amplifies_rounding &&
      (failed == cases.size() || cases[failed].decision.difference))
    return {cases[0].decision};
  const CaseDecision& shown = cases[conclusion.shown];
  Decision& decision = conclusion.decision = shown.decision;
  if (passes(shown) && passed == cases.size())
    decision = undecided("only the smallest sizes gave a valid case, which is too little; " +
                         advice(rules));
  if (passes(shown) && !rules.doubt.empty()) decision = undecided(rules.doubt);
  const bool is_suspected = decision.finding && decision.finding->site;
  if (!is_failure(decision.verdict) && !is_suspected && mended < cases.size())
    decision.mended = cases[mended].decision.mended;
  for (const CaseDecision& one : cases)
    if (!rules.is_inferred && decision.baseline_error.empty())
      decision.baseline_error = one.decision.baseline_error;

  const bool is_about_sizes =
      shown.purpose == Purpose::odd_sizes || shown.purpose == Purpose::small_sizes;
  if (failed < cases.size() && passed < failed && rules.is_edit && is_about_sizes &&
      decision.finding->kind != Kind::race) {
    decision.finding->kind = Kind::narrower;
    decision.reason = fmt::format("it is right for {} but not for {}: {}", cases[passed].sizes,
                                  shown.sizes, decision.reason);
    decision.notes.emplace_back(
        "if it is meant only for some sizes, say so with --multiple-of N, or give one with --size");
  }
  return conclusion;
}

void record_decision(const Decision& decision, artifact::Record& record) {
  record.verdict = decision.verdict;
  record.reason = decision.reason;
  record.finding = decision.finding;
  record.mismatch = decision.mismatch;
  record.checked_against = decision.checked_against;
  if (!decision.baseline_error.empty()) record.baseline_error = decision.baseline_error;
  record.notes.insert(record.notes.end(), decision.notes.begin(), decision.notes.end());
  if (!decision.mended) return;
  record.mended = finding_of(*decision.mended);
  record.notes.push_back("the edit mends a fault that the baseline has: " +
                         decision.mended->reason);
}

}  // namespace workbench::verify
