#pragma once

#include "capture/link.hpp"

// The memory that the process has given its kernels. Any thread may call these.
namespace workbench::tracer {

enum class Residence {
  device,
  shared,  // managed, or another process's: others may write to it at any time
  mapped,  // by cuMemMap: pieces that adjoin are one allocation
  host,
  any,  // only to ask
};

void add_allocation(Range range, Residence residence);
// A size of 0 stands for the one that starts there.
void remove_allocations(Range range);
// Those of a context that is about to go.
void remove_allocations_of(CUcontext context);

// By rising address. `device` takes in all but `host`.
std::vector<Range> live_allocations(Residence residence);
std::optional<Residence> residence_of(u64 address);
// None is `shared`, and all belong to one context.
bool are_allocations_private();

}  // namespace workbench::tracer
