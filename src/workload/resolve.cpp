#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "workload/build_case.hpp"
#include "workload/expression.hpp"
#include "workload/manifest.hpp"
#include "workload/reference.hpp"
#include "workload/shape.hpp"
#include "workload/single_argument.hpp"
#include "workload/sizes.hpp"

namespace workbench::workload {
namespace {

void check_names(const Workload& workload) {
  const auto check = [](const std::string& name, const std::string& place) {
    // These read as values wherever a name could stand.
    if (!is_name(name) || name == "null" || parse_element(Type::f64, name) ||
        parse_element(Type::boolean, name))
      throw Error(place, fmt::format("'{}' cannot be a name", name),
                  "use letters, digits and _, and none of null, inf, nan, true and false");
  };
  for (const auto& [name, values] : workload.sizes) check(name, values[0].place);
  for (const auto& [name, spec] : workload.buffers) {
    check(name, spec.place);
    if (std::ranges::count(workload.sizes, name, &SizeValues::name) > 0)
      throw Error(spec.place, fmt::format("'{}' names both a size and a buffer", name),
                  "rename one of them");
  }
}

bool is_used_in_arithmetic(const Workload& workload, const std::string& name) {
  const LaunchText& launch = workload.launches[0];
  std::vector<Text> texts;
  for (const auto& text : {launch.grid, launch.block, launch.shared_bytes})
    if (text) texts.push_back(*text);
  for (const Text& text : workload.single_arguments)
    texts.push_back(split_single_argument(text)->second);
  for (const SizeValues& size : workload.sizes) texts.push_back(size.values[0]);
  return std::ranges::any_of(texts, [&](const Text& text) { return mentions(text.text, name); });
}

void resolve_partial_call(Manifest& manifest) {
  Workload& workload = manifest.workload;
  constexpr std::string_view hint =
      "list them all, in order: with args in a manifest, or with --arg";
  if (!workload.buffers.empty())
    throw Error(workload.buffers[0].spec.place, "a named buffer needs all the kernel's arguments",
                hint);
  if (const auto& cluster = workload.launches[0].cluster)
    throw Error(cluster->place, "a cluster needs all the kernel's arguments", hint);
  for (const auto& [name, values] : workload.sizes)
    if (values.size() > 1)
      throw Error(values[0].place,
                  fmt::format("several values of {} need all the kernel's arguments", name),
                  fmt::format("give one value, or {}", hint));

  const std::vector<Size> sizes = combine_sizes(workload.sizes).front();
  manifest.geometry = evaluate_geometry(workload.launches[0], sizes);
  // Of two for one parameter the later wins, so that a flag overrides the manifest.
  const auto add = [&](GivenArgument given) {
    std::erase_if(manifest.some_arguments,
                  [&](const GivenArgument& other) { return other.parameter == given.parameter; });
    manifest.some_arguments.push_back(std::move(given));
  };
  for (const auto& [name, value] : sizes)
    add({.parameter = name,
         .spec = fmt::format("{}={}", name, value),
         .number = std::to_string(value),
         .is_optional = is_used_in_arithmetic(workload, name),
         .place = std::ranges::find(workload.sizes, name, &SizeValues::name)->values[0].place});
  for (const Text& text : workload.single_arguments)
    add(parse_single_argument(text, sizes, workload.files));
}

std::vector<Case> build_cases(const Manifest& manifest, LoadedFiles& files) {
  std::vector<Case> cases;
  for (const auto& sizes : combine_sizes(manifest.workload.sizes))
    cases.push_back(build_case(manifest.workload, sizes, manifest.geometry, files));
  return cases;
}

}  // namespace

std::vector<Case> given_cases(const Manifest& manifest, u64 seed) {
  if (manifest.captured_case) {
    Case which = *manifest.captured_case;
    which.seed = seed;
    return {which};
  }
  LoadedFiles files = manifest.workload.files;
  std::vector<Case> cases = build_cases(manifest, files);
  for (Case& each : cases) each.seed = seed;
  return cases;
}

void resolve_workload(Manifest& manifest) {
  check_names(manifest.workload);
  manifest.geometry = {};
  manifest.some_arguments.clear();
  if (!manifest.has_arguments()) return resolve_partial_call(manifest);
  for (const Case& each : build_cases(manifest, manifest.workload.files))
    check_expected_arrays(manifest, each);
}

}  // namespace workbench::workload
