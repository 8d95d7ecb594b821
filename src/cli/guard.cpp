#include "report/guard.hpp"

#include "base/error.hpp"
#include "cli/replay_options.hpp"

namespace workbench::cli {

int guard_command(CommandLine& line) {
  artifact::Selection selection;
  artifact::Tolerance tolerance;
  std::string baseline_file, file, markdown, junit;
  line.option("--baseline", "FILE", baseline_file, "The artifact to compare with").required();
  line.option("--from", "FILE", file,
              "The artifact to judge. Default: the latest of the baseline's suite or kernel");
  line.option("--tolerance", "N", tolerance.instructions,
              "Instructions that a kernel may gain. Default: 0");
  line.option("--regs-tolerance", "N", tolerance.registers,
              "Registers that a kernel may gain. Default: 0");
  line.option("--time-tolerance", "PERCENT", tolerance.time_percent,
              "How much slower a kernel may get. Default: 5");
  line.option("--cost-tolerance", "PERCENT", tolerance.cost_percent,
              "How much each count of --explain may grow. Default: 0");
  line.option("--markdown", "FILE", markdown, "Write a summary for a pull request");
  line.option("--junit", "FILE", junit, "Write JUnit XML");
  add_selection(line, selection);
  add_filters(line, selection.filter);
  line.examples("Exits 0 with no regression, 1 with one, and 2 if it could compare nothing.");
  const Format format = line.parse();
  if (tolerance.instructions < 0 || tolerance.registers < 0 || tolerance.time_percent < 0 ||
      tolerance.cost_percent < 0)
    line.fail("a tolerance cannot be negative");

  const artifact::Artifact baseline = artifact::read_artifact(baseline_file);
  if (selection.suite.empty() && artifact::has_runs(selection.folder, baseline.name))
    selection.suite = baseline.name;
  const artifact::GuardResult result = guard(baseline, open_run(selection, file), tolerance);

  if (!markdown.empty()) write_output(markdown, report::guard_markdown(result));
  if (!junit.empty()) write_output(junit, report::guard_junit(result));
  if (format == Format::json)
    print_json(report::guard_json(result));
  else
    report::print_guard(result);
  if (result.outcome == artifact::GuardResult::Outcome::nothing_compared)
    throw Error(result.latest.string(), "nothing in it could be compared with the baseline",
                "check that both are runs of the same suite, and that its kernels ran");
  return result.regressions.empty() ? exit_ok : exit_failed;
}

}  // namespace workbench::cli
