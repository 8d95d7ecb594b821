#pragma once

#include "workload/case.hpp"

namespace workbench::workload {

// What a buffer holds before the launches: the given values, seeded ones, or the first poison.
// Seeded values follow from the case's seed and the place of the buffer's argument.
Bytes initial_content(const Case& which, std::size_t buffer);
std::vector<Bytes> initial_contents(const Case& which);

// An output is filled with poison 0 for one launch and poison 1 for the next. An element that
// keeps both was never written, whatever values the kernel may rightly produce. Float poisons are
// NaN.
u64 poison_bits(Type type, int which);
Bytes poisoned(const Buffer& buffer, int which);

}  // namespace workbench::workload
