#include "report/show.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/finding_text.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {

using namespace artifact;

namespace {

constexpr std::string_view counts[] = {"regs", "sass_total", "sass_non_nop"};

bool is_finite(const Json& value) { return std::isfinite(value.number(NAN)); }

std::string class_text(const Record& record) {
  if (class_of(record) == CodeClass::equal_counts) return "equal counts (bytes not compared)";
  if (record.candidate && !record.candidate->borrowed.empty())
    return "none: " + record.candidate->borrowed;
  return std::string(class_name(record));
}

std::string launch_text(const Record& record) {
  std::vector<std::string> words;
  for (const auto& word : record.launch) words.push_back(shell_quote(word));
  return join(words, " ");
}

void print_paragraph(std::string_view label, std::string_view text) {
  for (const std::string_view line : split_lines(trim(text))) {
    say("{:<9} {}\n", label, printable(line));
    label = "";
  }
}

void print_outcome(const Artifact& run, const Record& record) {
  print_heading("verdict", verdict_cell(record));
  if (!record.reason.empty()) print_paragraph("reason:", explanation_of(record));
  for (const auto& [label, text] : finding_lines(record)) print_paragraph(label + ":", text);
  print_heading("class", class_text(record));
  if (record.speed && !is_failure(record.verdict))
    print_heading("speed", speed_text(*record.speed));
  print_heading("against", record.checked_against + evidence_text(record));
  if (!record.baseline_error.empty()) print_paragraph("baseline:", record.baseline_error);
  print_heading("run", fmt::format("{}{} ({})", title_of(run), run.partial ? ", partial" : "",
                                   run.path.filename().string()));
  print_heading("setup", describe(run.setup));
  print_heading("launch", launch_text(record));
  for (const auto& note : record.notes) print_heading("note", note);
}

void print_side(std::string_view title, const Json& stored, const std::optional<Side>& side) {
  say("\n{}:\n", title);
  for (const std::string_view count : counts)
    if (stored[count].is_number()) print_figure(count, std::to_string(stored[count].integer()));
  const Timing* timing = timing_of(side);
  if (const Json& mean = stored["time_ms_stats"]["mean"]; timing != nullptr && is_finite(mean))
    print_figure("time_ms", fmt::format("{:.4f} (mean)", mean.number()));
  if (timing != nullptr && has_interval(*timing)) print_figure("interval", timing_text(timing));
  if (side && side->shared_bytes > 0)
    print_figure("shared_bytes", std::to_string(side->shared_bytes));
  if (side && side->local_bytes > 0) print_figure("local_bytes", std::to_string(side->local_bytes));
}

void print_deltas(const Json& stored) {
  say("\ndelta:\n");
  for (const std::string_view count : counts)
    if (stored[count].is_number())
      print_figure(count, fmt::format("{:+}", stored[count].integer()));
  if (is_finite(stored["time_ms_mean"]))
    print_figure("time_ms", fmt::format("{:+.4f}", stored["time_ms_mean"].number()));
}

std::string value_text(const Json& value) {
  std::vector<std::string> parts;
  for (const auto& item : value.items()) parts.push_back(value_text(item));
  for (const auto& [key, member] : value.members())
    if (key != "name") parts.push_back(key + " " + value_text(member));
  if (value.kind() == Json::Kind::object) std::ranges::sort(parts);
  if (value.has("name")) parts.insert(parts.begin(), value_text(value["name"]));
  switch (value.kind()) {
    case Json::Kind::string: return value.string();
    case Json::Kind::number: return fmt::format("{:.6g}", value.number());
    case Json::Kind::array: return join(parts, "; ");
    case Json::Kind::object: return join(parts, ", ");
    default: return value.dump_line();
  }
}

void print_extras(const Json& extra) {
  Table table = {.columns = std::vector<Column>(2)};
  for (const auto& [key, value] : extra.members())
    if (!value.is_null()) table.rows.push_back({key + ":", value_text(value)});
  if (!table.rows.empty()) say("\nmore:\n{}", table_text(table, 2));
}

}  // namespace

void print_entry(const Artifact& run, const Entry& entry) {
  const Record& record = entry.record;
  print_heading("kernel", {title_of(record), Colour::bold});
  print_heading("bucket", bucket_name(entry));
  print_outcome(run, record);
  print_side("ours", entry.stored["ours"], record.candidate);
  if (record.baseline) print_side("ptxas", entry.stored["ptxas"], record.baseline);
  if (entry.deltas) print_deltas(entry.stored["deltas"]);
  print_extras(record.extra);
}

Json entry_json(const Artifact& run, const Entry& entry) {
  const Json& ours = entry.stored["ours"];
  Json json = Json::object({{"kernel", entry.record.kernel},
                            {"bucket", bucket_name(entry)},
                            {"ours", ours.is_null() ? Json::object() : ours},
                            {"ptxas", entry.stored["ptxas"]},
                            {"delta", entry.stored["deltas"]}});
  json.set("launch", entry.record.launch).set("run", run_json(run));
  return add_outcome(json, entry.record);
}

}  // namespace workbench::report
