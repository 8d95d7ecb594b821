#pragma once

#include "verify/decide.hpp"

// How `decide` weighs one case against each kind of oracle.
namespace workbench::verify {

using artifact::Verdict;

Verdict verdict_of(Kind kind);
std::string with_verdict(const Failure& failure);  // "WRONG: ..."
Decision undecided(std::string reason);
Decision void_case(std::string reason);
std::string advice(const Rules& rules);

struct Judgement {
  const Case& which;
  const Inputs& inputs;
  const Observation& candidate;
  const Oracle& oracle;
  const Rules& rules;

  bool is_inexcusable(const Failure& failure) const;
  bool has_own_conflict() const;
  Decision with_values(const Failure& hazard, const Outputs& expected) const;
  Decision alone() const;
  Decision mismatch(const Difference& difference) const;
  bool is_within_own_error(const Outputs& expected) const;
  std::optional<Decision> as_near_miss(const Difference& difference, const Outputs& expected) const;
  Decision weigh(const Difference& difference, const Outputs& expected) const;
  std::optional<Difference> difference_but_for_long_sums(const Outputs& expected) const;
  Decision against(const Outputs& expected, std::string_view name) const;
  Decision against_reference() const;
  std::optional<Failure> if_mended(const Failure& failure) const;
  bool is_wrong_by_itself(const Failure& failure) const;
  Decision without_baseline(const std::string& error, std::optional<Failure> mended = {}) const;
  Decision against_baseline() const;
  Decision against_oracle() const;
  std::optional<Failure> mends_overflow() const;

  // With an interpretation.
  Decision left_open(Kind kind, const std::string& reason) const;
  Decision open_difference(const std::string& difference, const interp::Opening& opening) const;
  Decision without_interpreter(const Failure& failure) const;
  Decision against_interpreter() const;
  Decision against_reference_and_interpreter() const;
  Decision arbitrate(Decision decision) const;
};

}  // namespace workbench::verify
