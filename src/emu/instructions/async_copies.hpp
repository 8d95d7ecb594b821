#pragma once

#include "emu/warp.hpp"

namespace workbench::emu {

// Completes all but the newest `allowed` groups of asynchronous work that release this barrier.
void finish_groups(Warp& warp, unsigned barrier, u32 allowed);

// A step that ends a group of one of the warp's streams, which its barrier then counts.
void commit_group(const Step& step, Warp& warp, u16& stream);

// In shared memory, for each lane of an LDGSTS.
Row destinations_of_copy(const Step& step, Warp& warp);

}  // namespace workbench::emu
