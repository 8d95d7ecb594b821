#pragma once

#include "infer/case_maker.hpp"
#include "infer/sizes.hpp"
#include "verify/observation.hpp"

// Runs the oracle on the emulator until a case is found in which it shows something.
namespace workbench::infer {

struct Rehearsal {
  const LaunchRule* rule = nullptr;
  OracleCase made;
  verify::Observation seen;
  bool is_valid = false;  // it ran cleanly, and gave something to compare
};

verify::Observation observe_on_emulator(const Kernel& kernel, const Case& which,
                                        const workload::Geometry& geometry);

std::optional<Rehearsal> rehearse(const CaseMaker& maker, const Kernel& oracle, const Draw& draw,
                                  const LaunchRule& rule);

struct Ground {
  Values round;            // the sizes of the first case
  bool is_finite = false;  // the oracle's results there; a mask may well be -inf
};

// Finds round sizes and usual inputs that suit the oracle, and fills in `contents` and what the
// strides need. Nothing where it runs to its end in none.
std::optional<Ground> find_ground(const Prober& oracle, const Learned& learned, Problem& problem,
                                  Contents& contents, const CaseMaker& maker,
                                  const SizeDrawer& drawer);

}  // namespace workbench::infer
