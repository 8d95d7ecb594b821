#pragma once

#include <cstddef>
#include <functional>

namespace workbench {

// The cores that this process may use, or WORKBENCH_JOBS where that is set.
unsigned core_count();

// Calls body(0) to body(count - 1) on all cores, starting them in order. After an exception no more
// are started, and the one with the lowest index is thrown again. Ctrl-C throws Interrupted.
// Loops may nest: all share one pool of threads, and the caller works too.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

// Calls body(begin, end) for consecutive pieces of [0, count), as parallel_for does.
void parallel_for_pieces(std::size_t count, std::size_t piece,
                         const std::function<void(std::size_t, std::size_t)>& body);

}  // namespace workbench
