#include "cli/baseline_flags.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "workload/shape.hpp"
#include "workload/sizes.hpp"

namespace workbench::cli {
namespace {

using workload::Manifest;

// A suite has one baseline for all its kernels.
void drop_own_baselines(std::vector<Manifest>& manifests) {
  for (Manifest& manifest : manifests) {
    if (!manifest.baseline_source) continue;
    warn(fmt::format("the [baseline] of {} is used only when it is run by itself", manifest.name));
    manifest.baseline_source.reset();
    manifest.workload.baseline_launches.clear();
  }
}

}  // namespace

void BaselineFlags::declare(CommandLine& line, std::vector<std::string>& arguments) {
  line.option("--baseline", "FILE", path, "The baseline's source or manifest, where it differs");
  line.option("--baseline-entry", "NAME", entry, "The baseline's kernel, where it differs");
  line.option("--baseline-arg", "SPEC", arguments,
              "One for each of the baseline's parameters, where they differ");
  line.option("--baseline-grid", "X[,Y[,Z]]", grid, "Blocks, for the baseline");
  line.option("--baseline-block", "X[,Y[,Z]]", block, "Threads in a block, for the baseline");
  line.option("--baseline-shared", "BYTES", shared_bytes,
              "Dynamic shared memory, for the baseline");
}

suite::BaselineChoice BaselineFlags::choose(std::vector<Manifest>& manifests,
                                            const KernelFlags& kernel,
                                            const CommandLine& line) const {
  if (manifests.size() != 1) {
    if (!path.empty() || sets_launch() || !kernel.call.given.baseline_arguments.empty())
      line.fail("--baseline is for one file, not a suite");
    drop_own_baselines(manifests);
    kernel.call.apply_to(manifests, line);
    return {};
  }
  Manifest& candidate = manifests[0];
  std::optional<Manifest> own;
  if (!path.empty()) own = workload::read_kernel(path);
  kernel.call.apply_to({&candidate, 1}, line, own ? &*own : nullptr);

  suite::BaselineChoice baseline{candidate.baseline_source};
  if (candidate.recording && candidate.baseline_source) {
    if (own) line.fail("with --call, the captured kernel is the baseline");
    baseline.entry = candidate.recording->entry;
  }
  if (own) baseline = {std::move(own->source), own->entry, own->geometry};
  auto& launches = candidate.workload.baseline_launches;
  if (sets_launch() && (launches.empty() ? candidate.workload.launches : launches).size() > 1)
    line.fail(
        "the baseline has several launches, so their kernels and shapes belong in its manifest");
  if (baseline.source)
    kernel.apply_to(*baseline.source);
  else if (!launches.empty())
    baseline.source = candidate.source;

  if (!launches.empty() && baseline.entry.empty()) baseline.entry = launches[0].entry;
  if (launches.size() == 1) launches[0].entry.clear();
  if (!entry.empty()) baseline.entry = entry;
  if (!grid.empty()) baseline.flags.grid = {grid, "--baseline-grid"};
  if (!block.empty()) baseline.flags.block = {block, "--baseline-block"};
  if (!shared_bytes.empty()) baseline.flags.shared_bytes = {shared_bytes, "--baseline-shared"};
  evaluate_geometry(baseline.flags, combine_sizes(candidate.workload.sizes).front());
  return baseline;
}

}  // namespace workbench::cli
