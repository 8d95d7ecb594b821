#include <fmt/core.h>

#include "base/cache.hpp"
#include "base/terminal.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "report/table.hpp"
#include "suite/installation.hpp"

namespace workbench::cli {
namespace {

using Findings = std::vector<toolchain::Finding>;

Json to_json(const Findings& findings) {
  Json parts = Json::array();
  for (const auto& finding : findings) {
    Json part = Json::object({{"name", finding.name}, {"found", finding.found}});
    if (finding.found) part.set("location", finding.location).set("version", finding.version);
    if (!finding.found || finding.is_misfit)
      part.set("problem", finding.problem).set("advice", finding.advice);
    parts.push(std::move(part));
  }
  return Json::object(
      {{"version", version()}, {"cache", cache_folder().string()}, {"parts", parts}});
}

void print_findings(const Findings& findings) {
  report::Table table{{{"part"}, {"version"}, {"where"}}};
  for (const auto& finding : findings)
    if (finding.found)
      table.rows.push_back({{finding.name, Colour::green}, finding.version, finding.location});
  table.rows.push_back({"cache", "", cache_folder().string()});
  say("workbench {}\n\n", version());
  report::print_table(table);
  for (const auto& finding : findings)
    if (!finding.found || finding.is_misfit)
      say("\n{} {}: {}\n  {}\n", paint(Colour::yellow, finding.name),
          finding.found ? "does not fit" : "is missing", finding.problem, finding.advice);
}

}  // namespace

int doctor_command(CommandLine& line) {
  const Format format = line.parse();
  const Findings findings = suite::survey_installation();
  if (format == Format::json)
    print_json(to_json(findings));
  else
    print_findings(findings);
  return exit_ok;
}

}  // namespace workbench::cli
