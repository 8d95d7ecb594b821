#include "verify/survey.hpp"

#include <algorithm>

namespace workbench::verify {

using workload::Case;
using workload::Inputs;

namespace {

constexpr u64 most_instructions = 4'000'000, most_bytes = 16 << 20;

// The emulator runs one warp after another, so a lost barrier often shows first as a read of what
// a later warp has yet to write.
void name_race(Failure& failure, const emu::Survey& surveyed) {
  if (failure.kind == Kind::uninitialised && surveyed.fault &&
      surveyed.fault->cause == device::Fault::Cause::race)
    failure = failure_of(*surveyed.fault);
  if (failure.kind == Kind::unrepeatable && surveyed.conflict) {
    const Failure conflict = failure_of(*surveyed.conflict);
    failure.site = conflict.site;
    failure.other = conflict.other;
  }
}

}  // namespace

bool is_small(const Case& which) {
  u64 bytes = 0;
  for (const workload::Buffer& buffer : which.buffers) bytes += buffer.size_bytes();
  return bytes <= most_bytes;
}

std::optional<emu::Survey> survey(const Case& which, const Subject& subject, const Inputs& inputs,
                                  emu::SurveyOptions options) {
  if (subject.launches.size() != 1 || !subject.programs[0].surveyor ||
      std::ranges::any_of(which.buffers, &workload::Buffer::is_variable))
    return std::nullopt;
  std::vector<emu::SurveyedBuffer> buffers;
  std::vector<u64> addresses;
  for (const workload::Buffer& buffer : which.buffers) {
    const auto fill = [&content = inputs[buffers.size()]](u64 offset, std::span<u8> bytes) {
      content.copy(offset, bytes);
    };
    addresses.push_back(emu::Surveyor::address_of(buffers.size()));
    buffers.push_back({buffer.label(), buffer.role != workload::Role::in, fill});
  }
  options.most_instructions = most_instructions;
  options.finds_races = true;
  return subject.programs[0].surveyor->survey(subject.launch(0, addresses), buffers, options);
}

void look_closely(const Case& which, Subject subject, const Inputs& inputs, Observation& seen) {
  if (seen.failure && seen.failure->kind != Kind::uninitialised &&
      seen.failure->kind != Kind::unrepeatable)
    return;
  if (seen.conflict) subject.programs[0] = with_surveyor(subject.programs[0]);
  auto surveyed = survey(which, subject, inputs);
  if (!surveyed) return;
  if (seen.failure) name_race(*seen.failure, *surveyed);
  if (surveyed->conflict) seen.conflict = failure_of(*surveyed->conflict);
  if (surveyed->is_free_of_conflicts) seen.conflict.reset();
  seen.is_free_of_conflicts =
      !seen.conflict && (seen.is_free_of_conflicts || surveyed->is_free_of_conflicts);
  seen.executed = std::move(surveyed->executed);
}

}  // namespace workbench::verify
