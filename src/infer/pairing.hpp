#pragma once

#include "infer/oracle_blocks.hpp"

// Settles the launch rules that the two sides are held to, once for all cases.
namespace workbench::infer {

struct Pair {
  const LaunchRule* oracle = nullptr;
  const LaunchRule* candidate = nullptr;  // null where it takes the oracle's launch
};

struct Pairing {
  std::vector<Pair> pairs;    // the likeliest first; empty where the oracle runs in no block
  std::string doubt;          // why a failure would not be the candidate's fault
  std::string why_undecided;  // why not even a pass would count
  bool has_match = false;     // the candidate gave the oracle's results, in a launch of its own
  bool blames_race = false;
  bool has_partial_results = false;  // the oracle gives one for each block
  std::vector<std::string> notes;
  std::optional<verify::Failure> mended;
};

// A number that only the candidate looks at may have to fit the others in a way that is not known.
// Says which, if there is one.
std::string unexplained_number(const Call& call, const Problem& problem);

// Without a candidate of its own, the oracle is also the candidate, or another build of it.
Pairing pair_launches(const Side& oracle, const Side* candidate, const Problem& problem,
                      const CaseMaker& maker, const Values& round,
                      const workload::Tolerance& tolerance);

}  // namespace workbench::infer
