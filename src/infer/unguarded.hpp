#pragma once

#include "infer/launch_rule.hpp"

namespace workbench::infer {

// Gives each unguarded axis its formula. Such an axis ends where its blocks would run on into the
// next row of a buffer. Failing that, a candidate's ends where the oracle's accesses do, and an
// oracle's goes by the sizes that it never looks at, or by a hidden one. False where none is found.
bool fit_unguarded_axes(const Prober& prober, const Values& point, const Extents* target,
                        LaunchRule& rule);

}  // namespace workbench::infer
