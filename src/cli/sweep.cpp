#include "report/sweep.hpp"

#include "artifact/write.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/baseline_flags.hpp"

namespace workbench::cli {
namespace {

// Those of `run` that mean something for many points.
struct SweepFlags {
  KernelFlags kernel;
  RunFlags run;
  BaselineFlags baseline;
  SaveFlags save;

  void declare(CommandLine& line) {
    kernel.declare(line);
    run.declare(line);
    baseline.declare(line, kernel.call.given.baseline_arguments);
    save.declare(line);
  }

  sweep::Plan start_plan(const CommandLine& line, const std::string& default_toolchain) const {
    const auto complete = [this, &line](sweep::Request& request) {
      KernelFlags bound = kernel;
      bound.call.given = request.call;
      request.settings.baseline = baseline.choose(request.manifests, bound, line);
    };
    sweep::Plan plan{
        {kernel.manifests(line), kernel.call.given, run.settings(line, default_toolchain)},
        complete};
    artifact::check_results_folder(run.results_folder);
    save.apply_to(plan.request.settings, line);
    return plan;
  }
};

template <typename Work>
auto with_progress(sweep::Plan plan, const Work& work) {
  const StatusLine status;
  plan.request.settings.on_progress = [&](std::string_view text) { status.show(text); };
  return work(plan);
}

void publish(artifact::Run run, const Json& sweep, const CommandLine& line, const RunFlags& flags,
             Format format) {
  run.suite = "sweep";
  run.command = line.invocation();
  const Json document = artifact::to_json(run).set("sweep", sweep);
  if (format == Format::json) print_json(document);
  const fs::path saved = artifact::save_artifact(flags.results_folder, document);
  if (format == Format::table) say("artifact: {}\n", saved.string());
}

}  // namespace

int sweep_command(CommandLine& line) {
  SweepFlags flags;
  std::vector<std::string> varied, conditions;
  std::string passes;
  bool trusts_first = false;
  line.option("--vary", "NAME=V[,V...]", varied,
              "A macro or a size; block, grid, shared, cluster, entry or toolchain; or env:NAME");
  line.option("--where", "CONDITION", conditions,
              "Keep only the combinations for which it holds, as in 'BM * BN <= 8192'");
  line.flag("--trust-first", trusts_first,
            "Where points disagree and there is no reference, take the first as right");
  line.flag("--explain", flags.run.explain,
            "Count what each point costs on a GPU too, as is done without one");
  line.option("--passes", "NAME[,NAME...]", passes,
              "Compare OpenPTXas with and without these passes. Default: on --suite all");
  flags.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench sweep k.cu --vary TILE=16,32,64 --mode bench\n"
      "  workbench sweep gemm.toml --vary BM=64,128 --vary BN=64,128 --where 'BM * BN <= 8192'\n"
      "  workbench sweep k.cu --vary block=128,256,512 --vary n=100000,1000000\n"
      "  workbench sweep k.ptx --toolchain 'ptxas -O{LEVEL}' --vary LEVEL=0,1,2,3");
  const Format format = line.parse();
  if (varied.empty() && passes.empty()) line.fail("say what to vary, as in --vary TILE=16,32,64");
  KernelFlags& kernel = flags.kernel;
  if (!passes.empty() && kernel.paths.empty() && (kernel.kernel + kernel.suite).empty())
    kernel.suite = "all";

  sweep::Plan plan =
      flags.start_plan(line, !passes.empty()        ? "openptxas"
                             : kernel.paths.empty() ? toolchain::default_catalog_toolchain()
                                                    : "ptxas");
  plan.axes = sweep::parse_axes(varied);
  if (!passes.empty()) plan.axes.push_back(sweep::axis_of_passes(passes));
  plan.points = sweep::combine(plan.axes, conditions, named_sizes(plan.request));
  plan.trusts_first = trusts_first;
  const DeferInterrupts until_saved;
  const sweep::Result result = with_progress(plan, sweep::run_sweep);
  if (format == Format::table) report::print_sweep(result);
  publish(result.checked.run, report::sweep_json(result), line, flags.run, format);
  return interrupted() ? exit_interrupted : exit_code_of(conclude(result, flags.run.strict));
}

int why_fail_command(CommandLine& line) {
  SweepFlags flags;
  flags.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench why-fail --kernel reduce_sum\n"
      "  workbench why-fail small.ptx");
  const Format format = line.parse();
  if (flags.run.mode != "correct") line.fail("it needs verdicts and no times, so leave out --mode");
  if (flags.run.compare.empty()) flags.run.compare = "ptxas";
  const sweep::Plan plan = flags.start_plan(line, "openptxas");
  if (plan.request.manifests.size() > 1)
    line.fail("it is for one kernel; for a suite, use `workbench sweep --passes NAME`");
  if (!contains(plan.request.settings.toolchain, "openptxas"))
    line.fail("only OpenPTXas has such passes; for a compiler's flags, use `workbench sweep`");

  const DeferInterrupts until_saved;
  const sweep::Mending mending = with_progress(plan, sweep::find_mending_passes);
  const artifact::Run& run = mending.result.checked.run;
  if (format == Format::table) report::print_mending(mending);
  publish(run, report::sweep_json(mending.result).set("mended_without", mending.remedies), line,
          flags.run, format);
  // As in forge-workbench, any answer is a success.
  return run.records[0].verdict == artifact::Verdict::skipped ? exit_unchecked : exit_ok;
}

}  // namespace workbench::cli
