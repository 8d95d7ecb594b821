#pragma once

#include "sass/latency.hpp"
#include "sass/pending.hpp"

// Finds where the stall counts let an instruction issue before what it reads is there.
namespace workbench::sass {

struct ShortStall {
  u32 producer = 0, consumer = 0;  // indices; no branch is taken between them
  std::string what;                // "R4", or "barrier 2"
  u32 cycles = 0;
  Distance least;
};

std::vector<ShortStall> find_short_stalls(const Program& program, unsigned sm);

}  // namespace workbench::sass
