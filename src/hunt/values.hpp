#pragma once

#include "base/random.hpp"

// The bits of numbers of that width, with many at the edges that optimisers get wrong.
namespace workbench::hunt {

u64 draw_integer(Random& random, unsigned width);
u64 draw_float(Random& random, unsigned width);

}  // namespace workbench::hunt
