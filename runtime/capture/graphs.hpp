#pragma once

#include <cuda.h>

#include <atomic>

// The driver tells of a graph's launch, but not of its kernels. To record one, we first run a copy
// of the graph up to it, a node at a time, and then put all the memory back as it was.
namespace workbench::tracer {

// Calls of other threads that would be undone with the rest. The graph waits for them to return.
inline std::atomic<int> changes_under_way = 0;

// When an executable graph is made from `graph`, or updated from it.
void note_graph(CUgraphExec executable, CUgraph graph);
void note_kernel_change(CUgraphExec executable, CUgraphNode node,
                        const CUDA_KERNEL_NODE_PARAMS* change);
// For any other change, which the copy cannot follow.
void note_unknown_change(CUgraphExec executable);
void forget_graph(CUgraphExec executable);

// Before it is launched. With `can_wait` false, the GPU must not be waited for.
void offer_graph(CUgraphExec executable, bool can_wait);

}  // namespace workbench::tracer
