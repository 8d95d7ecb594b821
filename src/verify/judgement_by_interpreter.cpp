#include <fmt/core.h>

#include "verify/judgement.hpp"
#include "workload/reference.hpp"

namespace workbench::verify {
namespace {

// These are no better known for the interpreter's having run cleanly. It has no stack to run out
// of, and one of its steps may be a long subroutine.
bool is_beyond_interpreter(const Failure& failure) {
  return failure.kind == Kind::race || failure.kind == Kind::bad_mask ||
         failure.kind == Kind::timeout || failure.is_of_stack ||
         failure.kind == Kind::reads_output || failure.kind == Kind::unrepeatable;
}

// For the other reasons, the interpreter may just have lost track of narrow bounds.
bool excuses_any_value(interp::Why why) {
  return is_undefined(why) || why == interp::Why::widening ||
         why == interp::Why::negative_remainder || why == interp::Why::stale;
}

}  // namespace

// With an inferred call, the call may be to blame, and other cases may still decide.
Decision Judgement::left_open(Kind kind, const std::string& reason) const {
  Decision decision = decide({kind, reason});
  decision.is_void = rules.is_inferred;
  if (rules.is_inferred && kind == Kind::undefined) decision.reason += "; " + advice(rules);
  return decision;
}

// Other cases make up for one that rounding drowns or that a guess made undefined, but they do
// not for a difference that any call may meet.
Decision Judgement::open_difference(const std::string& difference,
                                    const interp::Opening& opening) const {
  const bool is_free = excuses_any_value(opening.why);
  const std::string reason = fmt::format(
      "{}; but {} {}", difference,
      is_free ? "PTX leaves that open, as it depends on"
              : "the interpreter cannot tell whether that is allowed, as its results may depend on",
      describe(opening));
  const Kind kind = is_free ? Kind::undefined : Kind::undecided;
  const bool is_of_inputs = opening.why <= interp::Why::rounding || is_undefined(opening.why);
  return is_of_inputs ? left_open(kind, reason) : decide({kind, reason});
}

Decision Judgement::without_interpreter(const Failure& failure) const {
  if (candidate.failure || has_own_conflict()) return alone();
  const auto& doubt = oracle.interpretation->doubt;
  if (failure.kind != Kind::unsupported && !doubt)
    return left_open(Kind::undefined, "the kernel is undefined: " + failure.reason);
  return left_open(
      failure.kind == Kind::unsupported ? failure.kind : Kind::undecided,
      fmt::format("it ran, but there is nothing to compare with, as {}; add --compare "
                  "'ptxas -O0', --baseline FILE, or a manifest with a reference",
                  failure.kind == Kind::unsupported
                      ? failure.reason
                      : fmt::format("the interpreter stops ({}) after a choice that depends on {}",
                                    failure.reason, describe(*doubt))));
}

Decision Judgement::against_interpreter() const {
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
Decision Judgement::against_reference_and_interpreter() const {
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
Decision Judgement::arbitrate(Decision decision) const {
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

}  // namespace workbench::verify
