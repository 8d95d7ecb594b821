#include "report/history.hpp"

#include "cli/replay_options.hpp"

namespace workbench::cli {

int history_command(CommandLine& line) {
  artifact::Selection selection;
  std::optional<s64> limit;
  line.option("--kernel", "NAME", selection.kernel, "Follow one kernel");
  add_limit(line, limit);
  add_selection(line, selection);
  line.flag("--all-runs", selection.all_runs, "The runs of every suite and kernel");
  add_filters(line, selection.filter);
  const Format format = line.parse();

  retry_with_alias(selection.kernel, [&] {
    const artifact::RunFiles stored = find_latest_runs(line, selection, limit);
    if (format == Format::json)
      report::print_history_json(stored);
    else
      report::print_history(stored);
  });
  return exit_ok;
}

}  // namespace workbench::cli
