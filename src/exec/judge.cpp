#include "exec/judge.hpp"

#include <algorithm>
#include <utility>

#include "verify/remarks.hpp"
#include "verify/survey.hpp"

namespace workbench::exec {
namespace {

struct Repetition {
  workload::Case which;
  workload::Inputs inputs;
};

Repetition repetition_of(const Snapshot& snapshot) {
  workload::Recording recording = snapshot.recording;
  recording.memory.clear();
  workload::Inputs inputs;
  for (std::size_t at = 0; at < snapshot.before.size(); ++at) {
    if (snapshot.is_as_loaded[at]) continue;
    recording.memory.push_back(snapshot.recording.memory[at]);
    inputs.emplace_back(snapshot.before[at]);
  }
  workload::Case which = case_of(recording);
  for (workload::Buffer& buffer : which.buffers) buffer.role = workload::Role::inout;
  return {std::move(which), std::move(inputs)};
}

void look_again(const verify::Run& run, verify::Observation& seen) {
  if (!seen.failure) seen.failure = find_bad_mask(run);
  // A lost barrier often shows first as a read of what a later warp has yet to write.
  if (seen.failure ? !seen.failure->is_from_shared_memory : !seen.conflict) return;
  // The first run's words name the program's own allocations.
  const std::optional<verify::Failure> first = seen.conflict;
  look_closely(run.which, {run.subject.launches, {with_surveyor(run.subject.programs[0])}},
               run.inputs, seen);
  if (seen.conflict && first) seen.conflict = first;
}

}  // namespace

bool Judge::wants_snapshot(const device::Launch& launch) {
  constexpr std::size_t most_shapes = 4;
  const workload::Geometry shape{launch.grid, launch.block, launch.shared_bytes};
  const bool is_new = shapes_.size() < most_shapes && std::ranges::count(shapes_, shape) == 0;
  if (is_new) shapes_.push_back(shape);
  return std::exchange(has_new_suspicion_, false) || is_new;
}

verify::Decision Judge::decide(device::Remarks remarks, const std::optional<device::Fault>& fault,
                               const std::optional<Snapshot>& snapshot, double timeout_s) {
  for (auto* suspicion : {&remarks.between_lanes, &remarks.between_warps, &remarks.conflict}) {
    if (!*suspicion) continue;
    const Pair pair = std::minmax((*suspicion)->site->offset, (*suspicion)->other->offset);
    if (snapshot)
      weighed_.insert(pair);
    else if (weighed_.contains(pair))
      suspicion->reset();
    else
      has_new_suspicion_ |= waiting_.insert(pair).second;
  }
  const Repetition again = snapshot ? repetition_of(*snapshot) : Repetition{};
  const verify::Subject subject{again.which.launches, {program_}};
  const verify::Run run{again.which, subject, again.inputs, timeout_s};
  verify::Observation seen;
  if (fault) seen.failure = verify::failure_of(*fault);
  weigh_remarks(remarks, run, seen);
  if (snapshot) look_again(run, seen);
  weigh_lesser_remarks(remarks, subject, seen);
  return verify::decide(seen);
}

}  // namespace workbench::exec
