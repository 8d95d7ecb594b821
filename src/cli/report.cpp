#include <fmt/core.h>

#include "base/error.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/replay_options.hpp"
#include "report/page.hpp"

namespace workbench::cli {
namespace {

std::optional<artifact::StressLog> find_stress_log(const std::string& place) {
  if (!place.empty() && !fs::is_directory(place)) return artifact::read_stress_log(place);
  if (const auto latest = artifact::latest_stress_log(place.empty() ? "stress_runs" : place))
    return artifact::read_stress_log(*latest);
  if (place.empty()) return std::nullopt;
  throw Error(place, "it holds no stress log", "make one with `workbench stress --minutes 1`");
}

}  // namespace

int report_command(CommandLine& line) {
  artifact::Selection selection = {.all_runs = true};
  std::optional<s64> limit;
  std::string out = "report.html", stress_place;
  line.option("-o,--out", "FILE", out, "Default: report.html");
  line.option("--stress", "FILE|DIR", stress_place,
              "A stress log to plot. Default: the latest in stress_runs, if any");
  add_limit(line, limit);
  add_selection(line, selection);
  add_filters(line, selection.filter);
  const Format format = line.parse();

  const auto stress = find_stress_log(stress_place);
  std::optional<artifact::RunFiles> stored;
  if (!stress || !selection.suite.empty() || artifact::has_runs(selection.folder))
    stored = find_latest_runs(line, selection, limit);
  const report::Page page = report::make_page(stored, stress);
  write_output(out, page.html);

  if (format == Format::json)
    print_json(Json::object({{"file", out},
                             {"bytes", page.html.size()},
                             {"runs", page.runs},
                             {"stress", stress ? Json(stress->path.string()) : Json()}}));
  else
    say("wrote {}: {}{}\n", out, count_of(page.runs, "run"),
        stress ? " and " + stress->path.string() : "");
  return exit_ok;
}

}  // namespace workbench::cli
