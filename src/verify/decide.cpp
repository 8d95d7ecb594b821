#include "verify/decide.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verify/blind_spots.hpp"
#include "verify/judgement.hpp"

namespace workbench::verify {
namespace {

artifact::Finding finding_of(const Failure& failure) {
  return {failure.kind, failure.site, failure.other};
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
  // A capture has its own rules for this. Inputs that we made up may well drown a baseline's
  // update.
  const Outputs* expected = which.is_captured ? nullptr : oracle.reference;
  if (!which.is_captured && !rules.is_inferred && decision.checked_against == "baseline")
    expected = &oracle.baseline->outputs;
  if (decision.verdict == Verdict::pass && expected != nullptr)
    if (std::string why =
            describe_blind_spot(which, inputs, candidate.outputs, *expected, rules.closeness);
        !why.empty())
      decision = undecided(std::move(why));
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
