#pragma once

#include "infer/pairing.hpp"

// Which cases there are: the sizes, blocks, grids and values that tend to break a kernel.
namespace workbench::infer {

inline constexpr std::size_t most_cases = 96;

struct DrawnCase {
  Draw draw;
  verify::Purpose purpose = verify::Purpose::other;
  std::size_t pair = 0;
  bool has_short_rows = false;
  bool wants_many_draws = false;
};

std::vector<DrawnCase> draw_cases(const Call& call, const Problem& problem,
                                  const Contents& contents, const SizeDrawer& drawer,
                                  const Pairing& pairing, const Values& round, u64 seed);

// False for wild indices that the oracle does not itself keep within bounds.
bool is_as_meant(const DrawnCase& drawn, const OracleCase& made);

// Enough to meet one bad value in 65,536, where that is wanted and can be afforded.
u32 rounds_for(const DrawnCase& drawn, const OracleCase& made);

}  // namespace workbench::infer
