#include "workload/baseline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "workload/shape.hpp"
#include "workload/sizes.hpp"

namespace workbench::workload {
namespace {

// The parameters' sizes and types, and the roles and types of what they point at.
std::vector<std::tuple<u32, Type, std::optional<Role>>> signature_of(Manifest manifest) {
  manifest.workload.baseline_launches.clear();
  const Case first = given_cases(manifest, 0).front();
  std::vector<std::tuple<u32, Type, std::optional<Role>>> signature;
  for (const Argument& argument : first.launches[0].arguments)
    for (const Field& field : argument.fields) {
      const Buffer* buffer = field.buffer ? &first.buffers[*field.buffer] : nullptr;
      signature.emplace_back(argument.size, buffer != nullptr ? buffer->type : field.type,
                             buffer != nullptr ? std::optional(buffer->role) : std::nullopt);
    }
  return signature;
}

// With no names to match, the same parameters are taken to mean the same arguments.
bool takes_candidates_arguments(const Manifest& candidate, const Manifest& baseline) {
  const Workload& own = baseline.workload;
  return own.sizes.empty() && own.buffers.empty() && own.launches.size() == 1 &&
         candidate.workload.launches.size() == 1 &&
         signature_of(candidate) == signature_of(baseline);
}

// A size with one value on each side, such as a tile's, may differ. A list serves both sides.
void merge_sizes(Workload& workload, const std::vector<SizeValues>& sizes) {
  for (const SizeValues& size : sizes) {
    const auto namesake = std::ranges::find(workload.sizes, size.name, &SizeValues::name);
    const bool is_shared = namesake != workload.sizes.end();
    if (size.values.size() == 1 && (!is_shared || namesake->values.size() == 1))
      workload.baseline_sizes.push_back(size);
    else if (!is_shared)
      workload.sizes.push_back(size);
  }
}

}  // namespace

void borrow_call(Manifest& candidate, const Manifest& baseline) {
  if (!baseline.has_arguments()) return;
  LaunchText own = candidate.workload.launches[0];
  const std::vector<SizeValues> own_sizes = candidate.workload.sizes;
  Workload& workload = candidate.workload = baseline.workload;
  workload.baseline_launches.clear();
  for (const SizeValues& size : own_sizes) {
    std::erase_if(workload.sizes, [&](const SizeValues& other) { return other.name == size.name; });
    workload.sizes.push_back(size);
  }
  candidate.place = baseline.place;
  if (workload.launches.size() > 1) {
    candidate.entry = baseline.entry;
  } else {
    own.arguments = workload.launches[0].arguments;
    workload.launches = {own};
  }
}

void add_baseline(Manifest& candidate, Manifest& baseline) {
  Workload& workload = candidate.workload;
  const Workload& own = baseline.workload;
  if (!candidate.has_arguments() && own.launches.size() > 1)
    throw Error(baseline.place,
                "the baseline has several launches, so the candidate's call cannot be inferred",
                "give all of the candidate's arguments, or none to run it by this manifest");
  if (!candidate.has_arguments() || !baseline.has_arguments()) {
    baseline.geometry = evaluate_geometry(own.launches[0], combine_sizes(own.sizes).front());
    return;
  }
  const bool is_same_call = takes_candidates_arguments(candidate, baseline);
  workload.baseline_launches = own.launches;
  if (is_same_call) workload.baseline_launches[0].arguments.reset();
  workload.baseline_buffers = own.buffers;
  workload.files.insert(own.files.begin(), own.files.end());
  merge_sizes(workload, own.sizes);
}

}  // namespace workbench::workload
