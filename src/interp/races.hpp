#pragma once

#include "interp/memory.hpp"

namespace workbench::interp {

// Sums of floats commute but for their rounding.
inline constexpr u64 float_sum = 1;

// Throws a Fault for a race, and puts the run in doubt where atomic or volatile accesses could have
// come in another order. `stored` is null for a load. True for a `float_sum` that others share.
bool note_access(Thread& thread, const Place& place, unsigned size, const u64* stored,
                 const Manner& manner);

void fence(Thread& thread, device::Scope scope);

}  // namespace workbench::interp
