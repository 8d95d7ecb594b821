#pragma once

#include "sass/instruction.hpp"

// The scoreboard rules, which the static check and the emulator share.
//
// An instruction of variable latency reads its sources and writes its results some time after it
// issues. Until a later instruction has waited for the right barrier, its results must not be read
// or written, and its vector sources must not be written. Either of its barriers releases the
// sources; only the write barrier releases the results. A wait applies whatever the guard.
//
// Some instructions share a queue that works in order, and ptxas relies on that: it gives a barrier
// to the last of a run alone. These rules fit what ptxas emits; NVIDIA documents none of them.
namespace workbench::sass {

enum class Queue : u8 {
  none,            // fixed latency: stall counts protect it
  shared_memory,   // LDS, STS, LDSM, ATOMS, SHFL, QSPC
  memory,          // global, local and generic accesses
  transcendental,  // MUFU, conversions, POPC, FLO, BREV, FCHK
  constant,        // LDC
  special,         // S2R, S2UR
  fp64,            // except where ptxas can count on a fixed latency
  matrix,          // DMMA, and any other MMA that carries a write barrier
  texture,         // surfaces too
  barrier_result,  // B2R
  reduction,       // REDUX
  unordered,       // any other instruction of variable latency
};

Queue queue_of(const Instruction& instruction, unsigned sm);

// Whether `later` writes its results after `earlier` has. If so, its write barrier also releases
// the results of `earlier`, and it may overwrite them unwaited.
bool writes_in_order(Queue earlier, Queue later);

// Whether `later` reads its sources after `earlier` has. If so, either of its barriers also
// releases the sources of `earlier`, and it may overwrite them unwaited.
bool reads_in_order(Queue earlier, Queue later);

// Whether `instruction` itself waits until all before it in `queue` have read their sources.
bool drains_sources(const Instruction& instruction, Queue queue);

// Whether `instruction`, which is in `own`, runs only after all before it in `queue` have finished.
// FP64 arithmetic of fixed latency follows DMMA through one unit.
bool drains_results(const Instruction& instruction, Queue own, Queue queue);

// Whether the predicate results of an instruction in `queue` come with the reading of its sources,
// so that either barrier releases them. ATOM's says which memory its address lies in.
bool has_early_predicates(Queue queue);

}  // namespace workbench::sass
