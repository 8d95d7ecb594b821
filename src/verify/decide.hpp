#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verify/interpretation.hpp"

// Every verdict is made here, by functions that touch no device.
namespace workbench::verify {

// What says what is right: the reference, or else the baseline, or else the interpreter. Any of
// these may be null.
struct Oracle {
  const Outputs* reference = nullptr;
  const Observation* baseline = nullptr;
  const Outputs* rounding_reach = nullptr;  // as `find_reach_of_rounding` gives it
  const Outputs* same_bits = nullptr;       // an earlier run's outputs, where no bit may change
  artifact::Verdict verdict_of_those = artifact::Verdict::pass;
  double own_error = 0;         // how far the reference may itself be off
  bool is_same_code = false;    // the baseline is the candidate itself
  std::string why_no_baseline;  // where one was asked for
  // Of the candidate's PTX. Beside a baseline, which must come from the same PTX, it tells which of
  // the two is wrong. Beside a reference, both must agree.
  const Interpretation* interpretation = nullptr;
};

// What is known of a case besides what it shows.
struct Rules {
  Closeness closeness;
  bool is_inferred = false;  // a fault with no oracle to vouch for the call may be the call's
  bool is_edit = false;      // the baseline is another kernel, not just another build
  bool is_hostile = false;   // its inputs are valid only where the oracle's results stay finite
  bool blames_race = true;   // no other call could excuse a race in shared memory
  std::string doubt;         // why a failure may not be the candidate's fault, if so
  std::vector<std::size_t> possible_workspaces;  // buffers that may not be outputs at all
  // For a captured launch: why wrong values or a stray access may be the capture's fault, if so.
  std::string doubt_of_capture;
};

struct Decision {
  artifact::Verdict verdict = artifact::Verdict::pass;
  std::string reason;
  std::optional<artifact::Finding> finding;
  std::optional<Difference> difference;
  std::optional<artifact::Mismatch> mismatch;
  std::string checked_against, baseline_error;
  std::vector<std::string> notes;
  std::optional<Failure> mended;  // a fault of the baseline's that the candidate does not have
  // SKIPPED because the case was no valid one, or rounding drowned it: others may still decide.
  bool is_void = false;
  bool amplifies_rounding = false;
  bool could_be_of_capture = false;  // it is a failure that `doubt_of_capture` would excuse
};

Decision decide(const Case& which, const Inputs& inputs, const Observation& candidate,
                const Oracle& oracle, const Rules& rules);
// For a kernel that has only this to show, such as a failed build.
Decision decide(const Failure& failure);

// For a launch of a whole program, which checks the results itself.
Decision decide(const Observation& launch);

// What one of several cases is there to show.
enum class Purpose {
  given,
  round_sizes,  // whole tiles and several blocks
  odd_sizes,
  small_sizes,  // too little to pass on alone
  other,        // blocks, grids and values, at sizes that other cases have
};

struct CaseDecision {
  Purpose purpose = Purpose::given;
  std::string sizes;  // "rows=3, cols=37"
  Decision decision;
};

struct Conclusion {
  Decision decision;
  std::size_t shown = 0;  // the case that it tells of
  u32 passed = 0;
};

// The verdict on all the cases: the first failure, or else the first that is undecided. Here the
// rules' doubt is what keeps it from a pass.
Conclusion decide(std::span<const CaseDecision> cases, const Rules& rules);

// Sets all that the record says of its verdict.
void record_decision(const Decision& decision, artifact::Record& record);

}  // namespace workbench::verify
