#include "verify/survey.hpp"

namespace workbench::verify {

using workload::Case;
using workload::Inputs;

namespace {

constexpr u64 most_instructions = 4'000'000, most_bytes = 16 << 20;

}  // namespace

bool is_small(const Case& which) {
  u64 bytes = 0;
  for (const workload::Buffer& buffer : which.buffers) bytes += buffer.size_bytes();
  return bytes <= most_bytes;
}

std::optional<emu::Survey> survey(const Case& which, const Subject& subject, const Inputs& inputs,
                                  emu::SurveyOptions options) {
  if (subject.launches.size() != 1 || !subject.programs[0].surveyor) return std::nullopt;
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

}  // namespace workbench::verify
