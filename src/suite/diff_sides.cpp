#include "suite/diff_sides.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "suite/job.hpp"

namespace workbench::suite {
namespace {

using toolchain::Source;

std::string title_of(const Source& source, const toolchain::Toolchain& chain, bool names_source) {
  if (source.kind == Source::Kind::cubin) return source.name;
  // A path's folders would crowd the column; the version tells two of them apart.
  const std::string name = chain.name();
  const std::string brief = contains(name, " ") ? name : fs::path(name).filename().string();
  const std::string version = chain.version();
  const std::string builder = version.empty() ? brief : fmt::format("{} ({})", brief, version);
  return names_source ? fmt::format("{}, {}", source.name, builder) : builder;
}

void build_side(Source source, const toolchain::Toolchain& chain, Arch arch, double timeout_s,
                BuiltSide& side) {
  const auto keep = [&](const toolchain::Build& build) {
    side.cubins.push_back(build.cubin);
    if (build.could_not_run) throw Error(side.title, build.error, "see `workbench doctor`");
    if (!build.ok()) side.error = build.error;
    if (!build.borrowed.empty()) side.borrowed = build.borrowed;
  };
  const toolchain::Build whole = chain.build(source, arch, timeout_s);
  const bool is_one_of_many = whole.ok() && source.entry.empty() &&
                              cubin::parse_cubin({source.name, whole.cubin}).kernels.size() == 1 &&
                              whole.entries.size() > 1;
  if (!is_one_of_many) return keep(whole);
  for (const std::string& entry : whole.entries) {
    source.entry = entry;
    keep(chain.build(source, arch, timeout_s));
  }
}

Arch arch_for(const Source& source, const Toolchains& toolchains, const Settings& settings,
              int min_sm) {
  Devices without_gpu("emu");
  const Arch arch = choose_arch(source, toolchains, settings, without_gpu);
  return !settings.arch && arch.sm < min_sm ? Arch{min_sm} : arch;
}

}  // namespace

Source source_to_build(const workload::Manifest& manifest, bool is_rebuilt) {
  if (!manifest.recording || !is_rebuilt) return manifest.source;
  if (!manifest.recorded_ptx)
    throw Error(manifest.place, "the capture holds no PTX to build it from",
                "name no toolchain for it, and its own cubin is used");
  return *manifest.recorded_ptx;
}

BuiltSide build_alone(const DiffSide& side, const DiffBuildOptions& options) {
  const Settings settings{.toolchain = side.toolchain, .arch = options.arch};
  const Toolchains toolchains(settings);
  BuiltSide built{.title = title_of(side.source, *toolchains.candidate, false)};
  build_side(side.source, *toolchains.candidate,
             arch_for(side.source, toolchains, settings, options.min_sm), settings.build_timeout_s,
             built);
  return built;
}

std::array<BuiltSide, 2> build_diff_sides(const std::array<DiffSide, 2>& sides,
                                          const DiffBuildOptions& options) {
  Settings settings{
      .toolchain = sides[1].toolchain, .compare = sides[0].toolchain, .arch = options.arch};
  settings.baseline.source = sides[0].source;
  const Toolchains toolchains(settings);
  const std::array chains{toolchains.baseline, toolchains.candidate};
  const Arch arch = arch_for(sides[1].source, toolchains, settings, options.min_sm);
  const bool names_source = sides[0].source.name != sides[1].source.name;

  std::array<BuiltSide, 2> built;
  parallel_for(sides.size(), [&](std::size_t i) {
    built.at(i).title = title_of(sides.at(i).source, *chains.at(i), names_source);
    build_side(sides.at(i).source, *chains.at(i), arch, settings.build_timeout_s, built.at(i));
  });
  return built;
}

sass::Binary as_binary(const BuiltSide& side) {
  sass::Binary binary{.name = side.title, .is_lone_cubin = side.cubins.size() == 1};
  for (const Bytes& cubin : side.cubins) {
    binary.cubins.push_back(sass::open_binary({side.title, cubin}, {}).cubins.front());
  }
  return binary;
}

}  // namespace workbench::suite
