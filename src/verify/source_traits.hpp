#pragma once

#include "verify/program.hpp"

namespace workbench::verify {

// What a kernel's PTX shows of how its threads order themselves, and its machine code does not.
struct SourceTraits {
  bool is_known = false;  // there is PTX
  // Or relaxed, acquiring or releasing accesses, that may be to shared memory.
  bool has_volatile_shared = false;
  bool has_shared_locks = false;   // atomics there whose results it uses
  bool has_partial_masks = false;  // a member mask that may not be all lanes
  bool has_atomic_stores = false;  // for the whole system, which compile to what volatile ones do
};

// Of all the subject's kernels together, and the functions that they call.
SourceTraits source_traits(const Subject& subject);

}  // namespace workbench::verify
