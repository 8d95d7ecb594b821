#include <fmt/core.h>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/replay_options.hpp"
#include "report/metrics_table.hpp"

namespace workbench::cli {
namespace {

// The rows of any number of runs.
struct Export {
  void add(const artifact::Artifact& run) {
    const report::Table table = report::metrics_table(run, wide || as_json);
    emulated += tally_of(run).emulated;
    if (as_json) {
      report::append_rows_as_json(rows, table);
      return;
    }
    const std::string text = report::table_csv(table);
    csv.append(text, csv.empty() ? 0 : text.find('\n') + 1);
  }

  std::string text() const { return as_json ? Json::object({{"rows", rows}}).dump() + "\n" : csv; }

  bool wide = false, as_json = false;
  u64 emulated = 0;
  std::string csv;
  Json rows = Json::array();
};

}  // namespace

int csv_command(CommandLine& line) {
  artifact::Selection selection;
  Export result;
  std::string file, out;
  bool all = false;
  line.option("--from", "FILE", file, "An artifact. Default: the latest");
  line.flag("--all", all, "Every run of the suite");
  line.option("-o,--out", "FILE", out, "Default: standard output");
  line.flag("--wide", result.wide, "Add times, verdicts, classes, devices and toolchains");
  add_selection(line, selection);
  add_filters(line, selection.filter);
  line.allow_csv();
  result.as_json = line.parse() == Format::json;

  if (all && file.empty()) {
    const artifact::RunFiles stored = find_latest_runs(line, selection, std::nullopt);
    visit_oldest_first(stored, [&](const artifact::Artifact& run) { result.add(run); });
    if (result.csv.empty() && result.rows.items().empty()) fail_no_match(stored);
  } else {
    result.add(open_run(selection, file));
  }

  if (out.empty()) {
    say("{}", result.text());
  } else {
    write_output(out, result.text());
    say(stderr, "workbench csv: wrote {}\n", out);
    if (result.as_json) print_json(Json::object({{"file", out}}));
  }
  if (result.emulated > 0 && !result.wide && !result.as_json)
    say(stderr, "note: {} from the emulator; --wide says which\n",
        count_of(result.emulated, "result"));
  return exit_ok;
}

}  // namespace workbench::cli
