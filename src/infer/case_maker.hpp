#pragma once

#include "infer/contents.hpp"

namespace workbench::infer {

// A case that the oracle runs to its end, with buffers that end where its accesses do.
struct OracleCase {
  Case which;  // with the oracle's launch
  Draw draw;
  workload::Geometry geometry;
  Survey survey;
  // Where these sizes make it leave the plain array that a buffer is at round sizes.
  std::optional<std::size_t> overrun, shortfall;
};

struct CandidateLaunch {
  workload::Geometry geometry;
  std::optional<Survey> survey;
};

class CaseMaker {
 public:
  CaseMaker(const Prober& oracle, const Problem& problem, const Contents& contents, u64 seed);

  // Nothing where the oracle faults, takes too long, or does not fit what the user gave.
  std::optional<OracleCase> make(const Draw& draw, const LaunchRule& rule) const;

  // With a survey where that is asked for, or is needed to size its shared memory or a workspace,
  // which then grows to fit.
  CandidateLaunch launch_candidate(const Prober& candidate, OracleCase& made,
                                   workload::Geometry geometry, bool wants_survey) const;

  // Whether the survey touches just the plain array that the buffer is at round sizes.
  bool is_regular(const Survey& survey, std::size_t buffer, const Values& values) const;

  // Whether the sizes fit the buffers and the grid that the user gave.
  bool fits_what_is_given(const Values& values, const LaunchRule& rule) const;

  bool may_be_workspace(std::size_t buffer) const {
    return contents_.uses[buffer].may_be_workspace;
  }

 private:
  u64 length_of(const OracleCase& made, std::size_t buffer) const;

  const Prober& oracle_;
  const Call& call_;
  const Problem& problem_;
  const Contents& contents_;
  u64 seed_;
};

// The rule's launch for a draw, or the user's where they gave one.
std::optional<workload::Geometry> geometry_for(const Prober& prober, const LaunchRule& rule,
                                               const Draw& draw);

// Gives the case these launches.
void set_geometry(Case& which, const workload::Geometry& candidate,
                  const std::optional<workload::Geometry>& baseline);

}  // namespace workbench::infer
