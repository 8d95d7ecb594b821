#include "report/profile_summary.hpp"

#include <fmt/core.h>

#include "base/terminal.hpp"
#include "base/unicode.hpp"
#include "report/replay_text.hpp"
#include "report/run_summary.hpp"

namespace workbench::report {
namespace {

std::vector<Cell> row_of(const artifact::Record& record, const artifact::Run& run) {
  const Json& extra = record.extra;
  const auto figure = [&](std::string_view key, std::string_view form, double scale = 1) {
    return extra[key].is_number() ? fmt::format(fmt::runtime(form), extra[key].number() * scale)
                                  : "";
  };
  return {
      extra["variant"].string(),
      run_verdict_cell(record, run),
      figure("max_abs_error", "{:.1e}"),
      figure("regs", "{:.0f}"),
      figure("ptx_bytes", "{:.0f}"),
      figure("compile_ns", "{:.0f} ms", 1e-6),
      figure("load_ns", "{:.1f} ms", 1e-6),
      record.candidate && record.candidate->timing ? timing_text(&*record.candidate->timing) : "",
      figure("cell_steps_per_s", "{:.1f}", 1e-9),
      figure("copy_ratio", "{:.2f}x"),
      record.speed ? speed_text(*record.speed) : ""};
}

}  // namespace

void print_profile(const artifact::Run& run) {
  const Json& first = run.records.at(0).extra;
  say("Gray-Scott, {0} x {0}, {1} steps, {2}\n{3}\n\n", first["side"].integer(),
      first["steps"].integer(), run.records[0].arch, describe_setup(run));

  Table table{{{"variant"}, {"verdict"}}};
  for (const char* title : {"max error", "regs", "PTX bytes", "compile", "load", "time a step",
                            "Gcell steps/s", "of a copy"})
    table.columns.push_back({title, Align::right});
  table.columns.push_back({"against the baseline"});
  for (const auto& record : run.records) table.rows.push_back(row_of(record, run));
  drop_empty_columns(table);
  print_table(table);

  const Json& last = run.records.back().extra;
  if (last.has("checked_steps"))
    say("\nEvery cell was compared with the oracle after {} steps, to within {:.2g}.\n",
        last["checked_steps"].integer(), last["tolerance"].number());
  if (last.has("copy_cell_steps_per_s"))
    say("A plain copy of both fields runs at {:.1f} Gcells/s.\n",
        last["copy_cell_steps_per_s"].number() / 1e9);
  for (const auto& note : run.records[0].notes) say("note: {}\n", printable(first_line(note)));
  print_details(run);
  print_totals(run);
}

}  // namespace workbench::report
