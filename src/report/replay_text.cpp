#include "report/replay_text.hpp"

#include <fmt/core.h>

#include <map>

#include "artifact/finding_json.hpp"
#include "artifact/write.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace workbench::report {

using artifact::CodeClass;
using artifact::Record;
using artifact::Verdict;

std::string date_text(const std::string& timestamp, char separator) {
  if (timestamp.size() != 15 || timestamp[8] != '_') return timestamp;
  const auto part = [&](std::size_t at) { return timestamp.substr(at, 2); };
  return fmt::format("{}{}-{}-{}{}{}:{}:{}", part(0), part(2), part(4), part(6), separator, part(9),
                     part(11), part(13));
}

Cell verdict_cell(const Record& record) {
  const bool skipped = record.verdict == Verdict::skipped;
  return {fmt::format("{}{}", name_of(record.verdict),
                      record.device == "emu" && !skipped ? " (emulated)" : ""),
          skipped                      ? Colour::yellow
          : is_failure(record.verdict) ? Colour::red
                                       : Colour::green};
}

std::string_view class_name(const Record& record) {
  const auto code_class = class_of(record);
  return code_class ? name_of(*code_class) : "";
}

Cell verdicts_cell(const artifact::Tally& tally) {
  const std::string emulated =
      tally.emulated == 0 ? "" : fmt::format(" ({} on the emulator: no times)", tally.emulated);
  return {fmt::format("{} failed, {} skipped, {} passed{}", tally.failed, tally.skipped,
                      tally.passed, emulated),
          tally.failed > 0    ? Colour::red
          : tally.skipped > 0 ? Colour::yellow
                              : Colour::green};
}

std::string classes_text(const artifact::Tally& tally) {
  std::vector<std::string> parts;
  for (const CodeClass kind : artifact::code_classes)
    if (kind != CodeClass::equal_counts)
      parts.push_back(fmt::format("{} {}", name_of(kind), tally.by_class[kind]));
  if (const u32 count = tally.by_class[CodeClass::equal_counts]; count > 0)
    parts.push_back(fmt::format("equal counts {} (bytes not compared)", count));
  return join(parts, ", ");
}

std::string timing_text(const artifact::Timing* timing) {
  if (timing == nullptr) return "";
  if (!has_interval(*timing)) return fmt::format("{:.3f} us", timing->median_us);
  return fmt::format("{:.3f} us [{:.3f}, {:.3f}]", timing->median_us, timing->low_us,
                     timing->high_us);
}

std::string speed_text(const artifact::Speed& speed) {
  return fmt::format("{}, {:.3f} times the baseline's time [{:.3f}, {:.3f}]", name_of(speed.call),
                     speed.ratio, speed.low, speed.high);
}

std::string explanation_of(const Record& record) {
  std::string text(trim(record.reason));
  if (!record.mismatch) return text;
  const artifact::Mismatch& first = *record.mismatch;
  if (!contains(text, first.got))
    text += fmt::format("\nargument {}, element {}: got {}, expected {} ({} of {} differ)",
                        first.argument, first.index, first.got, first.expected, first.count,
                        first.total);
  return first.inputs.empty() ? text : fmt::format("{}\ninputs: {}", text, first.inputs);
}

std::string first_line(std::string_view text) {
  text = trim(text);
  return printable(text.substr(0, text.find('\n')));
}

void print_names(const std::vector<std::string>& names, std::size_t indent) {
  constexpr std::size_t line_length = 90;
  std::string line;
  for (const auto& name : names) {
    line += printable(name) + (&name == &names.back() ? "" : ", ");
    if (line.size() < line_length && &name != &names.back()) continue;
    say("{:{}}{}\n", "", indent, trim(line));
    line.clear();
  }
}

void print_problems(const std::vector<const Record*>& records) {
  Table failed = {.columns = std::vector<Column>(3)};
  std::map<std::string, std::vector<std::string>> skipped;
  for (const Record* record : records) {
    if (is_failure(record->verdict))
      failed.rows.push_back({title_of(*record), verdict_cell(*record), first_line(record->reason)});
    else if (record->verdict == Verdict::skipped)
      skipped[first_line(record->reason)].push_back(title_of(*record));
  }
  if (!failed.rows.empty()) say("{}\n{}\n", paint(Colour::red, "failed:"), table_text(failed, 2));
  if (skipped.empty()) return;
  say("{}\n", paint(Colour::yellow, "skipped:"));
  for (const auto& [reason, names] : skipped) {
    say("  {}: {}\n", count_of(names.size(), "kernel"), reason);
    print_names(names, 6);
  }
  say("\n");
}

Json run_json(const artifact::Artifact& run) {
  return Json::object({{"file", run.path.string()},
                       {"schema", run.schema},
                       {"name", run.name},
                       {"mode", run.mode},
                       {"partial", run.partial},
                       {"setup", to_json(run.setup)}});
}

Json& add_outcome(Json& json, const Record& record) {
  const std::string_view code_class = class_name(record);
  json.set("verdict", name_of(record.verdict)).set("device", record.device);
  json.set("class", code_class.empty() ? Json() : Json(code_class));
  if (!record.reason.empty()) json.set("reason", record.reason);
  write_findings(record, json);
  if (record.speed) json.set("speed", to_json(*record.speed));
  for (const auto& [key, value] : record.extra.members())
    if (!json.has(key)) json.set(key, value);
  return json;
}

void print_figure(std::string_view label, std::string_view value) {
  say("  {:<15} {}\n", printable(label) + ":", printable(value));
}

void print_heading(std::string_view label, const Cell& value) {
  if (!value.text.empty())
    say("{:<9} {}\n", fmt::format("{}:", label), paint(value.colour, printable(value.text)));
}

}  // namespace workbench::report
