#include "report/guard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/markup.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {

using artifact::GuardResult;
using artifact::Regression;
using Kind = Regression::Kind;
using Outcome = GuardResult::Outcome;

namespace {

constexpr std::string_view nothing_compared =
    "no kernel has a result in both runs, so nothing was compared";

std::string_view label_of(Kind kind) {
  constexpr std::array labels = {"new build failure", "new failure",    "vanished",
                                 "now skipped",       "more registers", "more instructions",
                                 "wider gap",         "higher cost",    "slower"};
  return labels.at(static_cast<std::size_t>(kind));
}

std::string counts_text(const GuardResult& result) {
  std::string text = count_of(result.compared.size(), "kernel") + " compared";
  if (!result.still_failing.empty())
    text += fmt::format(", {} failing as in the baseline", result.still_failing.size());
  if (!result.unchecked.empty())
    text += fmt::format(", {} new or with nothing to compare", result.unchecked.size());
  return text;
}

// forge-workbench prints these as a Python list.
void print_v1_failures(const GuardResult& result, std::string_view title, bool builds_only) {
  std::vector<std::string> names;
  for (const auto& found : result.regressions)
    if (found.kind == Kind::build_failure || (found.kind == Kind::failure && !builds_only))
      names.push_back(fmt::format("'{}'", printable(found.kernel)));
  if (!names.empty()) say("  {:<23}[{}]\n", title, join(names, ", "));
}

void print_v1_gaps(const GuardResult& result) {
  std::vector<Regression> gaps;
  std::ranges::copy_if(result.regressions, std::back_inserter(gaps),
                       [](const Regression& found) { return found.kind == Kind::gap; });
  if (gaps.empty()) return;
  std::ranges::sort(gaps, std::greater(),
                    [](const Regression& gap) { return std::pair(gap.to - gap.from, gap.kernel); });
  say("  GAP regressions ({} kernel(s), tolerance={}):\n", gaps.size(),
      result.tolerance.instructions);
  for (const auto& gap : gaps)
    say("    +{:<3}  {:<30}  {:+} -> {:+}\n", gap.to - gap.from, printable(gap.kernel), gap.from,
        gap.to);
}

void print_regressions(const GuardResult& result) {
  print_v1_failures(result, "NEW correctness FAILs:", false);
  print_v1_failures(result, "NEW build FAILs:", true);
  print_v1_gaps(result);
  Table table = {.columns = std::vector<Column>(3)};
  for (const auto& found : result.regressions)
    if (found.kind != Kind::gap)
      table.rows.push_back(
          {{label_of(found.kind), Colour::red}, found.kernel, first_line(found.detail)});
  say("{}\n", table_text(table, 2));
}

std::string test_case(std::string_view name, std::string_view content) {
  return fmt::format("    <testcase classname=\"workbench.guard\" name=\"{}\">{}</testcase>\n",
                     xml_text(name), content);
}

}  // namespace

void print_guard(const GuardResult& result) {
  say("guard: baseline = {}\nguard: latest   = {}\n\n", result.baseline.string(),
      result.latest.string());
  if (!result.regressions.empty()) print_regressions(result);
  for (const auto& line : result.caveats) say("note: {}\n", printable(line));
  say("{}\n", counts_text(result));
  switch (result.outcome) {
    case Outcome::ok:
      say("guard: {} — no regressions vs baseline.\n", paint(Colour::green, "OK"));
      break;
    case Outcome::regression:
      say("guard: {} — exiting non-zero.\n", paint(Colour::red, "REGRESSION DETECTED"));
      break;
    case Outcome::nothing_compared: say("guard: {}.\n", nothing_compared); break;
  }
}

Json guard_json(const GuardResult& result) {
  constexpr std::array outcomes = {"ok", "regression", "nothing_compared"};
  Json regressions = Json::array();
  for (const auto& found : result.regressions)
    regressions.push(Json::object(
        {{"kernel", found.kernel}, {"kind", name_of(found.kind)}, {"detail", found.detail}}));
  return Json::object({{"outcome", outcomes.at(static_cast<std::size_t>(result.outcome))},
                       {"baseline", result.baseline.string()},
                       {"latest", result.latest.string()},
                       {"compared", result.compared.size()},
                       {"regressions", regressions},
                       {"still_failing", result.still_failing},
                       {"unchecked", result.unchecked},
                       {"caveats", result.caveats}});
}

std::string guard_markdown(const GuardResult& result) {
  // GitHub refuses a comment of more than 65,536 characters.
  constexpr std::size_t longest = 60000;
  const std::string headline =
      result.outcome == Outcome::ok ? "✅ workbench guard: no regressions"
      : result.outcome == Outcome::regression
          ? "❌ workbench guard: " + count_of(result.regressions.size(), "regression")
          : fmt::format("⚠️ workbench guard: {}", nothing_compared);
  std::string text = fmt::format("### {}\n\n{} against {}: {}.\n\n", headline,
                                 markdown_code(result.latest.filename().string()),
                                 markdown_code(result.baseline.string()), counts_text(result));
  for (const auto& line : result.caveats) text += fmt::format("- {}\n", markdown_code(line));
  if (!result.regressions.empty()) text += "\n| kernel | change | detail |\n| --- | --- | --- |\n";
  for (std::size_t left = result.regressions.size(); const auto& found : result.regressions) {
    if (text.size() > longest) return fmt::format("{}\nAnd {} more.\n", text, left);
    text += fmt::format("| {} | {} | {} |\n", markdown_code(found.kernel), label_of(found.kind),
                        markdown_code(first_line(found.detail)));
    --left;
  }
  return text;
}

std::string guard_junit(const GuardResult& result) {
  std::map<std::string, std::vector<std::string>> failures;
  for (const auto& found : result.regressions)
    failures[found.kernel].push_back(fmt::format("{}: {}", label_of(found.kind), found.detail));

  std::map<std::string, std::string> cases;
  for (const auto& kernel : result.compared)
    cases[kernel] =
        result.is_static ? R"(<skipped message="not run; its counts have not grown"/>)" : "";
  for (const auto& kernel : result.unchecked)
    cases[kernel] = R"(<skipped message="new, or nothing to compare"/>)";
  for (const auto& kernel : result.still_failing)
    cases[kernel] = R"(<skipped message="fails as it does in the baseline"/>)";
  for (const auto& [kernel, lines] : failures)
    cases[kernel] =
        fmt::format(R"(<failure message="{0}">{0}</failure>)", xml_text(join(lines, "; ")));

  std::string body;
  std::size_t skipped = 0;
  for (const auto& [kernel, content] : cases) {
    body += test_case(kernel, content);
    if (content.starts_with("<skipped")) ++skipped;
  }
  const int errors = result.outcome == Outcome::nothing_compared ? 1 : 0;
  if (errors > 0)
    body += test_case("guard", fmt::format(R"(<error message="{}"/>)", nothing_compared));
  const std::string totals = fmt::format(R"(tests="{}" failures="{}" errors="{}")",
                                         cases.size() + errors, failures.size(), errors);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n"
      "  <testsuite name=\"workbench guard\" {0} skipped=\"{1}\">\n{2}  </testsuite>\n"
      "</testsuites>\n",
      totals, skipped, body);
}

}  // namespace workbench::report
