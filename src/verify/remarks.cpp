#include "verify/remarks.hpp"

#include "base/text.hpp"
#include "emu/device.hpp"
#include "emu/grid.hpp"
#include "verify/device_buffers.hpp"
#include "verify/source_traits.hpp"
#include "verify/survey.hpp"

namespace workbench::verify {
namespace {

struct Unoptimised {
  Subject subject;
  device::Remarks remarks;
  std::optional<device::Fault> fault;
};

std::optional<Unoptimised> run_unoptimised(const Run& run) {
  if (run.subject.launches.empty()) return std::nullopt;
  Subject subject = run.subject;
  for (Program& program : subject.programs) {
    const auto module = program.module->unoptimised();
    const cubin::Kernel* kernel = module ? module->find(program.kernel->name) : nullptr;
    if (kernel == nullptr) return std::nullopt;
    program = {module, kernel};
  }
  Unoptimised outcome{subject};
  const auto emulator = emu::open_device();
  try {
    DeviceBuffers(*emulator, run.which, device::Guard::checked, run.timeout_s)
        .run(subject, run.inputs, 0, &outcome.remarks);
  } catch (const device::Fault& fault) {
    outcome.fault = fault;
  }
  return outcome;
}

// Whether every race is with a load whose value is dropped. Of a long launch, only the block of the
// suspicion is tried.
bool is_harmless(const Run& run, Subject subject, const device::Fault& suspicion,
                 Observation& seen) {
  subject.programs[0] = with_surveyor(subject.programs[0]);
  auto surveyed = survey(run.which, subject, run.inputs, {.weighs_lanes = true});
  if (!surveyed || !surveyed->fault || surveyed->fault->kind != device::Fault::Kind::timeout)
    return surveyed && surveyed->is_free_of_conflicts;
  const auto [grid, block, shared_bytes] = subject.launches[0].geometry.over({});
  const u64 index = suspicion.site.value().thread.value_or(0) / block.count();
  surveyed = survey(run.which, subject, run.inputs,
                    {.only_block = emu::position_in(grid, index), .weighs_lanes = true});
  if (!surveyed || !surveyed->is_free_of_conflicts) return false;
  seen.notes.push_back(std::string("in the one block that was tried, no result depends on ") +
                       suspicion.what());
  return true;
}

void weigh_warps(const device::Fault& suspicion, const SourceTraits& traits, Observation& seen) {
  if (traits.is_known && !traits.has_volatile_shared && !traits.has_shared_locks)
    seen.failure = failure_of(suspicion);
  else
    seen.notes.emplace_back(
        "its warps may signal through shared memory, so races between them were not judged after a "
        "fence or a lock");
}

void weigh_lanes(const device::Fault& suspicion, const SourceTraits& traits, const Run& run,
                 Observation& seen) {
  const std::optional<Unoptimised> strict = run_unoptimised(run);
  const auto note = [&](std::string_view start) {
    seen.notes.push_back(std::string(start) + suspicion.what());
  };
  if (!strict || (strict->fault && !strict->remarks.between_lanes))
    return note(
        "its lanes exchange values through memory, and no unoptimised build could be run to look "
        "for a __syncwarp. Without one this is ");
  if (!strict->remarks.between_lanes || is_harmless(run, strict->subject, suspicion, seen)) return;
  if (traits.has_volatile_shared && contains(suspicion.what(), "shared memory"))
    return note(
        "it counts on volatile to keep a warp's lanes in step, which GPUs since Volta do not "
        "promise: ");
  seen.failure.emplace(failure_of(suspicion)).is_within_warp = true;
}

}  // namespace

void weigh_remarks(const device::Remarks& remarks, const Run& run, Observation& seen) {
  // A later fault may only follow from these.
  if (remarks.unwritten_branch && seen.failure)
    seen.failure = failure_of(*remarks.unwritten_branch);
  if (remarks.shared_race) seen.failure = failure_of(*remarks.shared_race);
  if (remarks.hazard) {
    Failure hazard = failure_of(*remarks.hazard);
    if (seen.failure && seen.failure->kind != Kind::unsupported)
      hazard.reason += "; and with that mended, " + seen.failure->reason;
    seen.failure = std::move(hazard);
  }
  if (remarks.conflict) seen.conflict = failure_of(*remarks.conflict);
  seen.is_free_of_conflicts =
      remarks.search == device::Remarks::Search::complete && !remarks.conflict && !seen.failure;
  if (remarks.search == device::Remarks::Search::partial && !seen.failure)
    seen.notes.emplace_back(
        "it touches too much global memory for all of it to be searched for races");
  seen.has_padding = remarks.padding.has_value();
  if (remarks.padding) seen.notes.emplace_back(remarks.padding->what());
  const bool is_open = !seen.failure || seen.failure->is_from_shared_memory;
  if (!is_open || !(remarks.between_warps || remarks.between_lanes)) return;
  const SourceTraits traits = source_traits(run.subject);
  if (remarks.between_lanes) weigh_lanes(*remarks.between_lanes, traits, run, seen);
  if (remarks.between_warps) weigh_warps(*remarks.between_warps, traits, seen);
}

void weigh_lesser_remarks(const device::Remarks& remarks, const Subject& subject,
                          Observation& seen) {
  if (seen.failure || seen.conflict) return;
  const auto lacks = [&](bool SourceTraits::*trait) {
    const SourceTraits traits = source_traits(subject);
    return traits.is_known && !(traits.*trait);
  };
  if (remarks.unwritten_branch)
    seen.failure = failure_of(*remarks.unwritten_branch);
  else if (remarks.peek)
    seen.conflict = failure_of(*remarks.peek);
  else if (remarks.volatile_stores && lacks(&SourceTraits::has_atomic_stores))
    seen.conflict = failure_of(*remarks.volatile_stores);
  else if (remarks.idle_store && lacks(&SourceTraits::has_volatile_shared))
    seen.conflict = failure_of(*remarks.idle_store);
  else if (remarks.unwritten_store)
    seen.failure = failure_of(*remarks.unwritten_store);
}

std::optional<Failure> find_bad_mask(const Run& run) {
  if (!source_traits(run.subject).has_partial_masks) return std::nullopt;
  const std::optional<Unoptimised> strict = run_unoptimised(run);
  if (!strict || !strict->fault || strict->fault->cause != device::Fault::Cause::bad_mask)
    return std::nullopt;
  return Failure{Kind::bad_mask,
                 std::string(strict->fault->what()) + " (seen in an unoptimised build)"};
}

}  // namespace workbench::verify
