#pragma once

#include "emu/instructions/access.hpp"

namespace workbench::emu {

// The general loads and stores, which go lane by lane and report every fault.
void load_each_lane(const Step& step, Warp& warp);
void store_each_lane(const Step& step, Warp& warp);

// Faster actions where there are any. They check all lanes at once, and leave anything that is out
// of the ordinary to the general ones.
Action choose_load(const Step& step, bool is_plain);
Action choose_store(const Step& step);
// Gives where each executing lane's 16 bytes lie in shared memory, or false and does nothing.
bool read_matrix_rows(const Step& step, Warp& warp, Row& offsets);

}  // namespace workbench::emu
