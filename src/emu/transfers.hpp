#pragma once

#include <array>

#include "emu/lanes.hpp"

// How the hardware serves one memory instruction of a warp. The rules were measured on sm_90.
namespace workbench::emu {

inline constexpr u32 sector_bytes = 32;

struct Request {
  std::array<u64, warp_size> addresses{};
  LaneMask lanes = 0;
  u32 size = 4;  // of each lane's access, which is aligned to it
};

struct Transfers {
  u32 count = 0;
  u32 least = 0;  // if the same bytes lay side by side
};

// Each sector that a lane touches, once.
Transfers sectors_of(const Request& request);
// Lanes with the same address take turns.
u32 sectors_of_atomic(const Request& request);
// For cp.async.cg, which passes by the L1 cache: each sector of shared memory that it fills, once
// for each line of 128 bytes that it fills it from.
Transfers sectors_of_direct_copy(const Request& request, const Row& destinations);

enum class SharedUse {
  plain,   // lanes that want 128 bytes in all go together, and take turns at different words of a
           // bank
  load,    // LDS: twice as many go together where lanes pair up, with the next or the one after
  atomic,  // lanes take turns even at the same word
};
Transfers wavefronts_of(const Request& request, SharedUse use);

}  // namespace workbench::emu
