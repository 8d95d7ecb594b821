#include "report/finding_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace workbench::report {
namespace {

using artifact::Finding;
using Kind = Finding::Kind;

// As compilers write it, so that editors and terminals make a link of it.
std::string line_text(const artifact::SourceLine& source) {
  if (source.line == 0) return printable(source.file);
  return printable(fmt::format("{}:{}{}{}", source.file, source.line,
                               source.text.empty() ? "" : ": ", source.text));
}

std::string site_text(const artifact::Site& site) {
  std::string text = line_text(site.source);
  if (!text.empty()) text += '\n';
  if (site.thread) text += fmt::format("thread {}, ", *site.thread);
  const std::string instruction = site.instruction.empty() ? "the instruction" : site.instruction;
  return fmt::format("{}{} at {:#x}", text, printable(instruction), site.offset);
}

void add_places(std::vector<Labelled>& lines, const Finding& finding) {
  const bool is_of_value = finding.kind == Kind::mismatch || finding.kind == Kind::changed_input;
  if (finding.site) lines.push_back({is_of_value ? "store" : "at", site_text(*finding.site)});
  if (finding.other)
    lines.push_back(
        {finding.kind == Kind::uninitialised ? "origin" : "other", site_text(*finding.other)});
  const bool has_own_line = finding.site && !finding.site->source.file.empty();
  if (!has_own_line && !finding.source.file.empty())
    lines.push_back({finding.kind == Kind::build ? "at" : "source", line_text(finding.source)});
}

}  // namespace

std::vector<Labelled> finding_lines(const artifact::Record& record) {
  std::vector<Labelled> lines;
  if (record.finding && record.finding->kind != Kind::not_run) {
    lines.push_back({"finding", std::string(kind_name(*record.finding))});
    add_places(lines, *record.finding);
  }
  if (record.mended) {
    lines.push_back({"mended", fmt::format("{} in the baseline", kind_name(*record.mended))});
    add_places(lines, *record.mended);
  }
  return lines;
}

std::string evidence_text(const artifact::Record& record) {
  if (!record.evidence) return "";
  const auto& [cases, coverage] = *record.evidence;
  std::string text = ", on " + count_of(cases, record.inferred ? "inferred case" : "case");
  // Rounded down, so that 100% means every instruction.
  if (coverage)
    text += fmt::format(" that executed {:.0f}% of its instructions",
                        std::floor(100 * *coverage + 1e-9));
  return text;
}

bool are_many(const std::vector<artifact::Cause>& causes) {
  constexpr std::size_t most_shown_in_full = 8;
  std::size_t failures = 0;
  for (const auto& cause : causes) failures += cause.records.size();
  return failures > most_shown_in_full;
}

std::string cause_text(const artifact::Cause& cause) {
  if (cause.detail.empty()) return cause.kind;
  const bool is_opcode = cause.example->finding && cause.example->finding->site;
  return fmt::format("{}{}{}", cause.kind, is_opcode ? " at " : ": ", cause.detail);
}

Table causes_table(const std::vector<artifact::Cause>& causes) {
  constexpr std::size_t most_rows = 12;
  Table table{{{"kernels", Align::right}, {"example"}, {"cause"}}};
  std::size_t rest = 0;
  for (const auto& cause : causes) {
    if (table.rows.size() < most_rows)
      table.rows.push_back(
          {std::to_string(cause.records.size()), cause.example->kernel, cause_text(cause)});
    else
      rest += cause.records.size();
  }
  if (rest > 0)
    table.rows.push_back(
        {std::to_string(rest), "", count_of(causes.size() - most_rows, "other cause")});
  return table;
}

}  // namespace workbench::report
