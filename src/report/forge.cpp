#include "report/forge.hpp"

#include <fmt/core.h>

#include "base/terminal.hpp"
#include "base/unicode.hpp"
#include "report/table.hpp"

namespace workbench::report {

// In forge-workbench's layout, which scripts parse.
void print_forge_targets(const std::vector<workload::Manifest>& targets) {
  say("Available forge targets:\n");
  for (const auto& target : targets)
    say("  {:<20} {}\n{:25}source: {}\n", target.name, target.description, "", target.source.name);
}

void print_forge_stages(const artifact::ForgeTrail& trail) {
  Table table{.columns = {{"stage"}, {"status"}, {"time", Align::right}, {""}}};
  for (const auto& stage : trail.stages) {
    const Colour colour = stage.status == "PASS"   ? Colour::green
                          : stage.status == "FAIL" ? Colour::red
                                                   : Colour::yellow;
    const bool has_time = stage.status != "SKIPPED" && stage.duration_ms > 0;
    table.rows.push_back({stage.name,
                          {stage.status, colour},
                          has_time ? fmt::format("{:.1f} ms", stage.duration_ms) : "",
                          {stage.cached ? "cached" : "", Colour::dim}});
  }
  drop_empty_columns(table);
  say("{}\n\n", printable(trail.fg_path));
  print_table(table, 2);
  say("\n");
}

}  // namespace workbench::report
