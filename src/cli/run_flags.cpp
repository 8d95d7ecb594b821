#include "cli/run_flags.hpp"

#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"

namespace workbench::cli {

void CallFlags::declare(CommandLine& line) {
  line.option("--entry", "NAME", given.entry,
              "One kernel of the file, mangled or not. Default: each");
  line.option("--arg", "[NAME=]SPEC", given.arguments,
              "One for each parameter, in order; or just some, as in n=1000. Default: inferred");
  line.option("--size", "NAME=V[,V...]", given.sizes,
              "A size of the manifest, or an integer parameter");
  line.option("--buffer", "NAME=SPEC", given.buffers,
              "A buffer that --arg can name, as in x or x+4");
  line.option("--multiple-of", "N", given.multiple_of,
              "The kernel need only be right for sizes that N divides");
  line.option("--grid", "X[,Y[,Z]]", given.grid, "Blocks");
  line.option("--block", "X[,Y[,Z]]", given.block, "Threads in a block");
  line.option("--cluster", "X[,Y[,Z]]", given.cluster,
              "Blocks in a cluster, where the kernel does not fix them");
  line.option("--shared", "BYTES", given.shared_bytes, "Dynamic shared memory");
  line.option("--rtol", "X", given.tolerance.rtol,
              "Relative tolerance for floats. Default: by type");
  line.option("--atol", "X", given.tolerance.atol,
              "Absolute tolerance for floats. Default: by the output's size");
}

void CallFlags::apply_to(std::span<workload::Manifest> manifests, const CommandLine& line,
                         workload::Manifest* baseline) const {
  const auto& [rtol, atol] = given.tolerance;
  if (rtol.value_or(0) < 0 || atol.value_or(0) < 0) line.fail("a tolerance cannot be negative");
  workload::apply_overrides(given, manifests, baseline);
}

void RunFlags::declare_check(CommandLine& line) {
  line.option("--toolchain", "T", toolchain,
              "Builds the candidate: ptxas, 'ptxas -O1', nvcc, a path, ...");
  line.option("--compare", "T", compare,
              "Builds the baseline; or `interpreter`, for what the PTX means");
  line.option("--device", "DEVICE", device,
              "auto takes the GPU where it can run the code, else the emulator")
      .choices({"auto", "gpu", "emu"});
  line.option("--arch", "sm_NN", arch,
              "Default: what the file or toolchain needs, the GPU's, or sm_90");
  line.option("--seed", "N", seed, "For generated inputs. Default: 1");
  line.option("--timeout", "SECONDS", timeout_s, "For a launch, and for a reference. Default: 10");
  line.option("--build-timeout", "SECONDS", build_timeout_s,
              "For a build. Default: 120, or --timeout but at least 10");
}

void RunFlags::declare(CommandLine& line) {
  declare_check(line);
  auto& modes = line.option("--mode", "MODE", mode,
                            "Build and count; also run and check; also time. Default: " + mode)
                    .choices({"static", "correct", "bench"});
  if (mode == "auto") modes.allowed.push_back(mode);
  line.option("--repeat", "N", repeat, "Measure the time N times over, and pool the samples");
  line.flag("--cold", cold, "Time with a cold L2 cache");
  line.flag("--strict", strict, "Exit with 1 if any kernel is skipped");
  line.option("--results-dir", "DIR", results_folder, "Where the artifact goes. Default: results");
}

suite::Settings RunFlags::settings(const CommandLine& line,
                                   const std::string& default_toolchain) const {
  if (repeat == 0) line.fail("--repeat must be at least 1");
  if (timeout_s.value_or(1) <= 0 || build_timeout_s.value_or(1) <= 0)
    line.fail("a time-out must be above 0");
  if (cold && mode != "bench" && mode != "auto")
    line.fail("--cold changes how kernels are timed, so it needs --mode bench");

  constexpr std::string_view interpreter = "interpreter";
  suite::Settings settings{.toolchain = toolchain.empty() ? default_toolchain : toolchain,
                           .compare = compare == interpreter ? "" : compare,
                           .compares_with_interpreter = compare == interpreter,
                           .rebuilds_captures = !toolchain.empty(),
                           .mode = mode,
                           .device = device,
                           .seed = seed,
                           .repeat = repeat,
                           .cold = cold};
  if (!arch.empty()) settings.arch = parse_arch(arch);
  if (timeout_s) {
    // A short wait for a kernel that may hang must not fail a healthy compiler.
    constexpr double shortest_build_timeout_s = 10;
    settings.timeout_s = *timeout_s;
    settings.build_timeout_s = std::max(*timeout_s, shortest_build_timeout_s);
  }
  if (build_timeout_s) settings.build_timeout_s = *build_timeout_s;
  settings.explain = explain;
  if (explain && !settings.runs())
    line.fail("--explain counts what runs, and --mode static runs nothing");
  return settings;
}

void SaveFlags::declare(CommandLine& line) {
  line.option("--save", "DIR", outputs, "Write each output as candidate.I.npy and baseline.I.npy");
  line.option("--save-code", "DIR", code,
              "Write each side's PTX and cubin, and a catalog kernel's source and manifest");
}

void SaveFlags::apply_to(suite::Settings& settings, const CommandLine& line) const {
  if (!settings.runs() && !outputs.empty())
    line.fail(
        "--mode static runs nothing, so there is nothing to save; --save-code writes the code");
  if (!outputs.empty()) make_folder(outputs);
  if (!code.empty()) make_folder(code);
  settings.save_folder = outputs;
  settings.code_folder = code;
}

int finish_run(suite::Result& result, const CommandLine& line, const RunFlags& flags, Format format,
               void (*print)(const artifact::Run&)) {
  if (result.run.records.empty()) throw Interrupted{};
  result.run.command = line.invocation();
  return publish_run(result, flags, format, print);
}

int publish_run(const suite::Result& result, const RunFlags& flags, Format format,
                void (*print)(const artifact::Run&)) {
  const Json document = artifact::to_json(result.run);
  if (format == Format::json)
    print_json(document);
  else
    print(result.run);
  const fs::path saved = artifact::save_artifact(flags.results_folder, document);
  if (format == Format::table) say("artifact: {}\n", saved.string());
  return exit_code_of(result, flags.strict);
}

int exit_code_of(const suite::Result& result, bool strict) {
  return result.run.partial ? exit_interrupted : exit_code_of(suite::conclude(result, strict));
}

int exit_code_of(const suite::Conclusion& conclusion) {
  const auto& [standing, why] = conclusion;
  std::fflush(stdout);
  if (!why.empty()) say(stderr, "error: {}\n", why);
  if (standing == suite::Standing::good) return exit_ok;
  return standing == suite::Standing::failed ? exit_failed : exit_unchecked;
}

}  // namespace workbench::cli
