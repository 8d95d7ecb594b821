#include "report/stress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "stress/stress_files.hpp"
#include "workload/catalog.hpp"
#include "workload/forge_targets.hpp"

namespace workbench::cli {
namespace {

using workload::Manifest;

bool is_forge_target(std::string_view name) {
  return std::ranges::count(workload::forge_targets(), name, &Manifest::name) > 0;
}

struct Selection {
  std::vector<std::string> paths;
  std::optional<std::string> kernels, suite;

  void declare(CommandLine& line) {
    line.option("FILE", "PATH", paths, "Kernels of your own: manifests, sources or folders");
    line.option("--kernels", "A,B", kernels, "Kernels of the catalog, or files. Default: all");
    line.option("--suite", "NAME", suite, "A suite of the catalog");
  }

  std::vector<Manifest> manifests(const CommandLine& line, bool include_forge) const {
    std::vector<Manifest> found;
    const auto add = [&](Manifest manifest) {
      if (std::ranges::none_of(found, [&](const Manifest& other) {
            return other.name == manifest.name && other.place == manifest.place;
          }))
        found.push_back(std::move(manifest));
    };
    const auto add_path = [&](const fs::path& path) {
      if (!fs::is_directory(path)) return add(workload::read_kernel(path));
      std::ranges::for_each(workload::read_folder(path), add);
    };
    std::ranges::for_each(paths, add_path);
    const std::string names = kernels.value_or("");
    for (const auto word : split(names, ',')) {
      const std::string_view name = trim(word);
      if (name.find_first_of("./") != std::string_view::npos)
        add_path(name);
      else if (!name.empty())
        add(include_forge && is_forge_target(name) ? workload::find_forge_target(std::string(name))
                                                   : workload::catalog_kernel(name));
    }
    if (suite || (!kernels && paths.empty()))
      std::ranges::for_each(workload::catalog_suite(suite.value_or("all")), add);
    if (include_forge && !kernels)
      for (const auto& target : workload::forge_targets())
        add(workload::find_forge_target(target.name));
    if (found.empty()) line.fail("--kernels names no kernel");
    return found;
  }
};

struct StressFlags {
  stress::StressSettings settings;
  std::optional<double> minutes;
  std::string folder = "stress_runs", arch;

  void declare(CommandLine& line) {
    line.option("--minutes", "X", minutes, "Stop after the pass in which this time is reached");
    line.option("--passes", "N", settings.passes, "Stop after N passes. With no limit: 1");
    line.option("--launches", "N", settings.launches,
                "Of each kernel in a pass. Default: its share of 2 s, at most 1000");
    line.flag("--bail-on-fail", settings.bail_on_flip, "Stop after a pass with a flip");
    line.flag("--include-forge", settings.include_forge,
              "Add the Forge targets, or let --kernels name them");
    line.option("--gpu", "N", settings.gpu_index, "The card, as nvidia-smi counts");
    line.option("--device", "DEVICE", settings.run.device, "auto takes the GPU, else the emulator")
        .choices({"auto", "gpu", "emu"});
    line.option("--toolchain", "T", settings.run.toolchain, "Builds the kernels. Default: ptxas");
    line.option("--arch", "sm_NN", arch, "Default: the GPU's, or sm_90");
    line.option("--seed", "N", settings.run.seed, "For generated inputs. Default: 1");
    line.option("--per-kernel-timeout,--timeout", "SECONDS", settings.run.timeout_s,
                "For a launch. Default: 10");
    line.option("--telemetry-interval", "SECONDS", settings.telemetry_interval_s, "Default: 1");
    line.option("--out-dir", "DIR", folder, "Where the files go. Default: stress_runs");
  }

  void complete(const CommandLine& line) {
    if (minutes && *minutes <= 0) line.fail("--minutes must be above 0");
    if (settings.passes == 0U || settings.launches == 0U)
      line.fail("--passes and --launches must be at least 1");
    if (settings.run.timeout_s <= 0) line.fail("--per-kernel-timeout must be above 0");
    if (settings.telemetry_interval_s < 0.01 || settings.telemetry_interval_s > 86'400)
      line.fail("--telemetry-interval must be from 0.01 to 86400 seconds");
    if (settings.gpu_index && settings.run.device == "emu")
      line.fail("--gpu and --device emu contradict each other");
    if (settings.gpu_index) settings.run.device = "gpu";
    if (minutes) settings.duration_s = 60 * *minutes;
    if (!minutes && !settings.passes) settings.passes = 1;
    if (!arch.empty()) settings.run.arch = parse_arch(arch);
    settings.folder = folder;
  }
};

stress::StressResult run_with_status(const std::vector<Manifest>& manifests,
                                     stress::StressSettings settings, std::FILE* stream) {
  const StatusLine status;
  const auto announce = [&](const std::string& text) {
    status.show("");
    say(stream, "{}", text);
    std::fflush(stream);
  };
  double shown_s = 0;
  const auto show = [&](const stress::StressResult& result) {
    if (now_s() - shown_s < 0.1) return;
    shown_s = now_s();
    status.show(report::stress_status(result));
  };
  settings.run.on_progress = [&](std::string_view text) { status.show(text); };
  return stress::run_stress(
      manifests, settings,
      {.on_start = [&](const auto& result) { announce(report::stress_opening(result)); },
       .on_progress = show,
       .on_flip =
           [&](const auto& flip) { announce(report::stress_flip(flip, settings.run.seed)); }});
}

}  // namespace

int stress_command(CommandLine& line) {
  Selection selection;
  StressFlags flags;
  selection.declare(line);
  flags.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench stress --minutes 30 --gpu 1\n"
      "  workbench stress mine.toml --passes 100 --bail-on-fail");
  const Format format = line.parse();
  flags.complete(line);

  const std::vector<Manifest> manifests = selection.manifests(line, flags.settings.include_forge);
  const stress::StressResult result =
      run_with_status(manifests, flags.settings, format == Format::json ? stderr : stdout);
  if (format == Format::json)
    print_json(stress::summary_json(result));
  else
    report::print_stress_summary(result);

  std::fflush(stdout);
  if (!result.stopped.empty()) say(stderr, "error: it stopped early: {}\n", result.stopped);
  if (result.has_anomaly()) return exit_failed;
  if (result.passed_launches == 0)
    say(stderr, "error: no launch passed, so there was nothing to watch\n");
  else if (result.compared_launches == 0)
    say(stderr, "error: one launch with no reference shows nothing; launch it more often\n");
  return result.is_unchecked() ? exit_unchecked : exit_ok;
}

}  // namespace workbench::cli
