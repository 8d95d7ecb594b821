#include "workload/captured_overrides.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/shape.hpp"

namespace workbench::workload {
namespace {

Argument parse_argument(std::string_view spec, const std::vector<Argument>& recorded) {
  if (const auto number = parse_typed_number(spec))
    return {size_of(number->type), {{0, number->type, number->bits}}};
  const auto index = spec.starts_with('@') ? parse_unsigned(spec.substr(1)) : std::nullopt;
  if (index && *index < recorded.size()) return recorded[*index];
  throw Error("--arg", fmt::format("'{}' is no argument for a captured launch", spec),
              fmt::format("list them all: @0 is the first of its {}, and s32=7 is a number",
                          recorded.size()));
}

}  // namespace

void override_captured(const Overrides& flags, Manifest& manifest, const Manifest* baseline) {
  if (!manifest.recording || (baseline != nullptr && baseline->recording))
    throw Error("--baseline", "a captured launch cannot be a baseline",
                "check a kernel against it with --call, or give the folders of two captures");
  if (!flags.sizes.empty() || !flags.buffers.empty() || !flags.baseline_arguments.empty() ||
      flags.multiple_of)
    throw Error(manifest.place, "a captured launch has its own sizes and buffers",
                "leave out --size, --buffer, --multiple-of and --baseline-arg");
  if (flags.tolerance.rtol) manifest.tolerance.rtol = flags.tolerance.rtol;
  if (flags.tolerance.atol) manifest.tolerance.atol = flags.tolerance.atol;
  if (!flags.entry.empty()) manifest.entry = flags.entry;

  Case& which = *manifest.captured_case;
  Launch& launch = which.launches[0];
  LaunchText shape;
  if (!flags.grid.empty()) shape.grid = {flags.grid, "--grid"};
  if (!flags.block.empty()) shape.block = {flags.block, "--block"};
  if (!flags.shared_bytes.empty()) shape.shared_bytes = {flags.shared_bytes, "--shared"};
  const auto [grid, block, shared_bytes] =
      evaluate_geometry(shape, {}).over(launch.geometry.over({}));
  launch.geometry = {grid, block, shared_bytes};
  if (!flags.cluster.empty()) launch.cluster = parse_dim3(flags.cluster, "--cluster");
  if (flags.arguments.empty()) return;
  launch.place = "--arg";
  launch.arguments.clear();
  for (const std::string& spec : flags.arguments)
    launch.arguments.push_back(parse_argument(spec, which.baseline_launches[0].arguments));
  divide_into_parts(*manifest.recording, which);
}

void take_captured_call(Manifest& rewrite, const fs::path& captured) {
  if (!rewrite.is_bare_file)
    throw Error(rewrite.place, "a manifest has a call of its own", "with --call, name its source");
  Manifest call = fs::is_directory(captured) ? Manifest{} : read_kernel(captured);
  if (!call.recording)
    throw Error(captured.string(), "it is no captured launch",
                "give one of the .toml files that `workbench capture` wrote");
  rewrite.place = call.place;
  rewrite.tolerance = call.tolerance;
  rewrite.baseline_source = std::move(call.source);
  rewrite.recording = std::move(call.recording);
  rewrite.recorded_ptx = std::move(call.recorded_ptx);
  rewrite.captured_case = std::move(call.captured_case);
}

}  // namespace workbench::workload
