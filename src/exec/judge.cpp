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
  has_new_shape_ = shapes_.size() < most_shapes && std::ranges::count(shapes_, shape) == 0;
  if (has_new_shape_) shapes_.push_back(shape);
  return std::exchange(has_new_suspicion_, false) || has_new_shape_ || has_harmless_race_ ||
         copied_bytes_ < most_snapshot_bytes;
}

verify::Decision Judge::decide(device::Remarks remarks, const std::optional<device::Fault>& fault,
                               const std::optional<Snapshot>& snapshot, double timeout_s) {
  constexpr u64 least_cost_bytes = 1 << 20;
  u64 bytes = 0;
  if (snapshot)
    for (const device::Buffer& place : snapshot->places) bytes += place.size;
  copied_bytes_ += snapshot ? std::max(bytes, least_cost_bytes) : most_snapshot_bytes;

  for (auto* suspicion : {&remarks.between_lanes, &remarks.between_warps}) {
    if (!*suspicion) continue;
    const Pair pair = std::minmax((*suspicion)->site->offset, (*suspicion)->other->offset);
    if (weighed_.contains(pair))
      suspicion->reset();
    else if (snapshot)
      weighed_.insert(pair);
    else
      has_new_suspicion_ |= waiting_.insert(pair).second;
  }
  const Repetition again = snapshot ? repetition_of(*snapshot) : Repetition{};
  const verify::Subject subject{again.which.launches, {program_}};
  const verify::Run run{again.which, subject, again.inputs, timeout_s};
  verify::Observation seen;
  if (fault) seen.failure = verify::failure_of(*fault);
  weigh_remarks(remarks, run, seen);
  if (snapshot && has_new_shape_ && !seen.failure) seen.failure = find_bad_mask(run);
  if (snapshot) look_again(run, seen);
  has_harmless_race_ |= remarks.conflict && !seen.conflict;
  weigh_lesser_remarks(remarks, subject, seen);
  return verify::decide(seen);
}

}  // namespace workbench::exec
