#pragma once

#include "base/bytes.hpp"

namespace workbench::emu {

// Where a byte of a swizzled tile lies in shared memory. The 16-byte chunks of each `span` bytes
// are shuffled by the number of their 128-byte row, so a column falls in different banks.
inline u32 swizzled(u32 address, u32 span, u32 first_row = 0) {
  return span == 0 ? address : address ^ ((address / 128 - first_row) & (span / 16 - 1)) * 16;
}

}  // namespace workbench::emu
