#pragma once

#include <optional>

#include "artifact/record.hpp"
#include "reaction/model.hpp"

namespace workbench::reaction {

// The fields after that many steps, computed on the host just as the equations are written.
Fields advance(const Fields& start, const Rates& rates, u32 steps);
// The same in double precision, rounded at the end. It shows how much of a difference is rounding.
Fields advance_precisely(const Fields& start, const Rates& rates, u32 steps);

struct Agreement {
  double max_abs_error = 0;  // over both fields; infinite where a cell is NaN
  double tolerance = 0;
  std::optional<artifact::Mismatch> mismatch;  // `argument` is 0 for u, 1 for v
};

// Every cell of both fields must be within 1e-5, times the largest expected value if that is
// above 1.
Agreement compare_fields(const Fields& got, const Fields& expected);

}  // namespace workbench::reaction
