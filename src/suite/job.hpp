#pragma once

#include <vector>

#include "artifact/shard_file.hpp"
#include "suite/compilation.hpp"
#include "suite/devices.hpp"
#include "suite/settings.hpp"

namespace workbench::suite {

// One kernel on its way to a verdict.
struct Job {
  const workload::Manifest* manifest = nullptr;
  Arch arch;
  std::optional<verify::Program> candidate, baseline;  // absent where it was not built
  std::array<Compilation, 2> compilations;             // the candidate's, then the baseline's
  artifact::Record record;                             // final where there is no candidate
  bool could_not_build = false;                        // by the machine's fault
  artifact::Origin origin;                             // its item is the manifest's index
};

struct Toolchains {
  // Throws an Error where one is unknown or not installed.
  explicit Toolchains(const Settings& settings);

  // Those that the code will come from. A cubin among the sources brings its own.
  std::vector<std::string> cuda_releases(std::span<const workload::Manifest> manifests = {},
                                         const toolchain::Source* baseline_source = nullptr) const;

  std::shared_ptr<const toolchain::Toolchain> candidate, baseline;  // the second may be null
};

// The first that applies: --arch, a cubin's own, a toolchain's only target, a PTX file's a or f
// target, the GPU's, sm_90. The last two give way to a PTX file that targets something newer.
// The GPU's also gives way to sm_90, which the emulator has, where it is too old for the source.
Arch choose_arch(const toolchain::Source& source, const Toolchains& toolchains,
                 const Settings& settings, Devices& devices, int min_sm = 0);

// Builds both sides of every manifest on all cores, and gives a job for each kernel, in order.
// After Ctrl-C it gives those that were built. Throws an Error for an entry that a source lacks.
std::vector<Job> build_jobs(const std::vector<workload::Manifest>& manifests,
                            const Toolchains& toolchains, const Settings& settings,
                            Devices& devices);

// Trends go by name, so two kernels of one run must not share one. It starts from their origins.
void make_names_distinct(
    const std::vector<std::pair<const artifact::Origin*, artifact::Record*>>& records);

}  // namespace workbench::suite
