#include "workload/baseline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "workload/shape.hpp"
#include "workload/sizes.hpp"

namespace workbench::workload {
namespace {

// Each parameter's size, and whether it points at an input.
std::vector<std::pair<u32, bool>> outline_of(Manifest manifest) {
  manifest.workload.baseline_launches.clear();
  const Case first = given_cases(manifest, 0).front();
  std::vector<std::pair<u32, bool>> outline;
  for (const Argument& argument : first.launches[0].arguments)
    outline.emplace_back(argument.size,
                         std::ranges::any_of(argument.fields, [&](const Field& field) {
                           return field.buffer && first.buffers[*field.buffer].role == Role::in;
                         }));
  return outline;
}

bool names_nothing(const Workload& workload) {
  return workload.sizes.empty() && workload.buffers.empty() && workload.launches.size() == 1;
}

// With no names to match, parameters of the same sizes are taken to mean the same arguments, unless
// the inputs have changed places.
bool takes_candidates_arguments(const Manifest& candidate, const Manifest& baseline) {
  if (!names_nothing(baseline.workload) || candidate.workload.launches.size() != 1) return false;
  const auto ours = outline_of(candidate), theirs = outline_of(baseline);
  const auto size = &std::pair<u32, bool>::first;
  return std::ranges::equal(ours, theirs, {}, size, size) &&
         (ours == theirs || !std::ranges::is_permutation(ours, theirs));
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
  if (!baseline.has_arguments() || names_nothing(baseline.workload)) return;
  candidate.script = baseline.script;
  if (!candidate.tolerance.rtol) candidate.tolerance.rtol = baseline.tolerance.rtol;
  if (!candidate.tolerance.atol) candidate.tolerance.atol = baseline.tolerance.atol;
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
