#include <fmt/core.h>

#include "base/error.hpp"
#include "cli/replay_options.hpp"
#include "report/run_diff.hpp"

namespace workbench::cli {
namespace {

report::RunPair latest_pair(const artifact::Selection& selection) {
  const artifact::RunFiles stored = find_runs(selection);
  warn_of_strays(stored);
  artifact::Artifact latest = latest_run(stored);
  auto previous = previous_run(stored, latest);
  if (!previous)
    throw Error(selection.folder, "need at least 2 runs to compare, and found 1",
                "run it again, or name two files with --from and --to");
  return {std::move(*previous), std::move(latest)};
}

void print_whole(const report::RunPair& runs, Format format) {
  const artifact::RunDiff diff = diff_runs(runs.from, runs.to);
  if (format == Format::json)
    print_json(report::run_diff_json(runs, diff));
  else
    report::print_run_diff(runs, diff);
}

void print_kernel(const report::RunPair& runs, const std::string& kernel, Format format) {
  const artifact::Entry *old = find_entry(runs.from, kernel), *now = find_entry(runs.to, kernel);
  if (old == nullptr && now == nullptr)
    throw Error("workbench diff", fmt::format("kernel '{}' not in either artifact", kernel),
                "`workbench explore` lists the kernels that have runs");
  const artifact::KernelChange change = kernel_change(runs.from, old, runs.to, now);
  if (format == Format::json)
    print_json(report::kernel_change_json(runs, change));
  else
    report::print_kernel_change(runs, change);
}

}  // namespace

int diff_command(CommandLine& line) {
  artifact::Selection selection;
  std::string from, to;
  line.option("--from", "FILE", from, "The earlier artifact. Default: the one before the latest");
  line.option("--to", "FILE", to, "The later artifact. Default: the latest");
  line.option("--kernel", "NAME", selection.kernel, "Compare one kernel");
  add_selection(line, selection);
  add_filters(line, selection.filter);
  const Format format = line.parse();
  if (from.empty() != to.empty()) line.fail("--from and --to must be specified together");

  retry_with_alias(selection.kernel, [&] {
    const auto runs = from.empty()
                          ? latest_pair(selection)
                          : report::RunPair{open_run(selection, from), open_run(selection, to)};
    if (selection.kernel.empty())
      print_whole(runs, format);
    else
      print_kernel(runs, selection.kernel, format);
  });
  return exit_ok;
}

}  // namespace workbench::cli
