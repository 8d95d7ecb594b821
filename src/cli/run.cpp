#include <fmt/core.h>
#include <unistd.h>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"
#include "capture/comparison.hpp"
#include "cli/baseline_flags.hpp"
#include "cli/shard_flags.hpp"
#include "report/run_summary.hpp"
#include "suite/shards.hpp"
#include "workload/capture_index.hpp"

namespace workbench::cli {
namespace {

using workload::Manifest;

struct TraceFlags {
  bool wanted = false;
  std::optional<u64> thread;

  void declare(CommandLine& line) {
    line.flag("--trace", wanted, "Print each instruction that one thread executes on the emulator");
    line.option("--trace-thread", "N", thread,
                "That thread, counted through the whole grid. Default: 0");
  }

  void apply_to(suite::Settings& settings, const CommandLine& line, std::FILE* stream) const {
    if (!wanted && !thread) return;
    if (settings.device == "gpu" || settings.mode != "correct")
      line.fail("--trace runs on the emulator, in --mode correct");
    settings.device = "emu";
    settings.trace = emu::Trace{thread.value_or(0),
                                [stream](std::string_view text) { say(stream, "{}\n", text); }};
  }
};

suite::Result run_with_progress(const std::vector<Manifest>& manifests, suite::Settings settings) {
  const StatusLine status;
  if (!settings.trace) settings.on_progress = [&](std::string_view text) { status.show(text); };
  return suite::run_kernels(manifests, settings);
}

int run_on_slurm(const CommandLine& line, const ShardFlags& shards, const RunFlags& flags,
                 Format format) {
  const fs::path folder = fs::path(flags.results_folder) /
                          fmt::format("slurm_{}_{}", artifact::timestamp_now(), getpid());
  const auto has_shard = [](const fs::path& own) { return !artifact::find_shards(own).empty(); };
  suite::Result result = suite::merge_shards(
      artifact::read_shards(shards.run_on_slurm(line, {"--results-dir"}, folder, has_shard)));
  result.run.command = without_flags(line.invocation(), {"--slurm", "--sbatch"});
  const int code = publish_run(result, flags, format, report::print_run);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return code;
}

int finish_shard(suite::Result& result, Shard which, std::string sources, const CommandLine& line,
                 const RunFlags& flags, Format format) {
  result.run.command = line.invocation();
  const artifact::ShardRun shard{
      .shard = which,
      .run = result.run,
      .origins = result.origins,
      .items = result.items,
      .arguments = without_flags(result.run.command, {"--shard", "--results-dir", "--format"}),
      .sources = std::move(sources),
      .strict = flags.strict,
      .had_bad_input = result.had_bad_input,
      .why_untimed = result.why_untimed};
  const fs::path saved = artifact::save_shard(flags.results_folder, shard);
  const bool is_idle = result.run.records.empty() && !result.run.partial;
  if (format == Format::json) {
    print_json(artifact::to_json(shard));
  } else {
    if (is_idle)
      say("no kernel falls to this shard\n");
    else
      report::print_run(result.run);
    say("shard {}, for `workbench merge`: {}\n", which.name(), saved.string());
  }
  return is_idle ? exit_ok : exit_code_of(result, flags.strict);
}

int run_two_captures(const CommandLine& line, const KernelFlags& kernel, const RunFlags& flags,
                     const std::string& baseline, Format format) {
  const workload::Overrides& given = kernel.call.given;
  if (std::error_code ignored;
      kernel.paths.size() != 1 || !fs::is_directory(kernel.paths[0], ignored))
    line.fail(
        "a folder is a baseline only where both sides are captures; give a file, or --call for one "
        "captured launch");
  if (!flags.toolchain.empty() || !flags.compare.empty() || !given.arguments.empty() ||
      !(given.entry + given.grid + given.block + given.shared_bytes + kernel.captured_call).empty())
    line.fail("two captures are compared as they were recorded, with no other toolchain or call");
  artifact::check_results_folder(flags.results_folder);
  const DeferInterrupts until_saved;
  suite::Result result = capture::compare_captures(kernel.paths[0], baseline, given.tolerance,
                                                   flags.settings(line, "ptxas"));
  result.run.suite = kernel.suite_name(result.run.records.size());
  return finish_run(result, line, flags, format, report::print_run);
}

}  // namespace

int run_command(CommandLine& line) {
  KernelFlags kernel;
  RunFlags flags;
  BaselineFlags baseline;
  TraceFlags trace;
  ShardFlags shards;
  SaveFlags save;
  kernel.declare(line);
  flags.declare(line);
  baseline.declare(line, kernel.call.given.baseline_arguments);
  trace.declare(line);
  line.flag("--explain", flags.explain, "Count what each side costs, in total and by source line");
  save.declare(line);
  shards.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench run --suite all --compare 'ptxas -O0'\n"
      "  workbench run new.cu --baseline old.cu --mode bench\n"
      "  workbench run new.cu --baseline old.cu --explain\n"
      "  workbench run new.cu --call calls/0007_softmax.toml --mode bench\n"
      "  workbench run new.cu --baseline old.cu --arg n=1000 --arg tmp=scratch\n"
      "  workbench run k.ptx --compare 'ptxas -O0' --grid 4 --block 256 \\\n"
      "      --arg 'out:f32[1024]' --arg 'in:f32[1024]' --arg u32=1024");
  const Format format = line.parse();
  const std::optional<Shard> shard = shards.shard(line);
  if (std::error_code ignored;
      (shard || shards.uses_slurm()) &&
      (trace.wanted || trace.thread || fs::is_directory(baseline.path, ignored)))
    line.fail("a trace, or a comparison of two captures, cannot be split into shards");

  if (std::error_code ignored; fs::is_directory(baseline.path, ignored)) {
    if (flags.explain) line.fail("--explain takes one capture at a time; leave out --baseline");
    return run_two_captures(line, kernel, flags, baseline.path, format);
  }
  auto manifests = kernel.manifests(line);
  const bool takes_default = kernel.paths.empty() && flags.toolchain.empty();
  suite::Settings settings =
      flags.settings(line, takes_default ? toolchain::default_catalog_toolchain() : "ptxas");
  settings.finds_wrong_line = true;
  settings.shard = shard.value_or(Shard{});
  trace.apply_to(settings, line, format == Format::json ? stderr : stdout);
  if (manifests.size() > 1 && settings.trace) line.fail("--trace is for one file, not a suite");
  settings.baseline = baseline.choose(manifests, kernel, line);
  artifact::check_results_folder(flags.results_folder);
  save.apply_to(settings, line);
  // Kernels of two shards may have one name until they are merged.
  for (fs::path* folder : {&settings.save_folder, &settings.code_folder})
    if (shard && !folder->empty()) *folder /= fmt::format("shard-{}", shard->index);
  if (shards.uses_slurm()) return run_on_slurm(line, shards, flags, format);

  const DeferInterrupts until_saved;
  suite::Result result = run_with_progress(manifests, settings);
  result.run.suite = kernel.suite_name(shard ? result.kernels : result.run.records.size());
  if (shard)
    return finish_shard(result, *shard, suite::hash_of_sources(manifests, settings), line, flags,
                        format);
  return finish_run(result, line, flags, format, report::print_run);
}

}  // namespace workbench::cli
