#pragma once

#include "reaction/model.hpp"

namespace workbench::reaction {

// The fields after that many steps, computed on the host just as the equations are written.
Fields advance(const Fields& start, const Rates& rates, u32 steps);
// The same in double precision, rounded at the end. It shows how much of a difference is rounding.
Fields advance_precisely(const Fields& start, const Rates& rates, u32 steps);

// Over both fields; infinite where a cell is NaN.
double largest_error(const Fields& got, const Fields& expected);

// For every cell: 1e-5, times the largest expected value if that is above 1.
double tolerance_for(const Fields& expected);

}  // namespace workbench::reaction
