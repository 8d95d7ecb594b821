#pragma once

#include "sweep/point.hpp"
#include "timing/race.hpp"

namespace workbench::sweep {

// Races those that passed on one set of buffers, and gives their records their times. What keeps a
// point out goes into its notes. `races` is the number of groups in the sweep.
std::map<const Point*, timing::Standing> rank_points(Rivals& rivals, suite::Devices& devices,
                                                     suite::Memo& memo, u32 races);

}  // namespace workbench::sweep
