#pragma once

#include "hunt/journal.hpp"

namespace workbench::hunt {

struct Search {
  variants::Rig rig;
  std::optional<double> seconds;  // in all, with those that the journal has already
  fs::path programs_folder;       // where each program is written, if anywhere
  // Gets the journal after each round, one call at a time.
  std::function<void(const Journal&)> on_round;

  // Checks programs on all cores and reduces the hits, until the time or the programs are used up.
  void run(Journal& journal) const;
};

// The features whose samples the toolchain refuses. Throws an Error where that leaves no recipe.
std::set<u32> find_refused_features(const variants::Builder& builder, const Generator& generator);

}  // namespace workbench::hunt
