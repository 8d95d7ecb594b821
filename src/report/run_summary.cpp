#include "report/run_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "artifact/classify.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/costs_text.hpp"
#include "report/finding_text.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {
namespace {

using artifact::Record;
using artifact::Run;
using artifact::Side;
using artifact::Verdict;

bool is_only_built(const Record& record, const Run& run) {
  return run.mode == "static" && record.verdict == Verdict::skipped && record.candidate;
}

Colour colour_of(const artifact::Speed& speed) {
  using Call = artifact::Speed::Call;
  return speed.call == Call::faster   ? Colour::green
         : speed.call == Call::slower ? Colour::red
                                      : Colour::none;
}

void print_line(std::string_view label, std::string_view text) {
  for (const auto line : split_lines(text)) {
    say("  {:<10}{}\n", label, printable(line));
    label = "";
  }
}

// All that is not in the table.
void print_remarks(const Record& record, bool with_reason) {
  if (with_reason) print_line("reason", record.reason);
  for (const auto& [label, text] : finding_lines(record)) print_line(label, text);
  if (record.mismatch) print_line("inputs", record.mismatch->inputs);
  if (!contains(record.reason, record.baseline_error))
    print_line("baseline", record.baseline_error);
  if (record.candidate) print_line("note", record.candidate->borrowed);
  if (record.inferred) print_line("inferred", launch_text(record));
}

void print_checked(const Record& record) {
  if (record.verdict != Verdict::pass) return;
  if (record.checked_against != "itself")
    print_line("checked", "against the " + record.checked_against + evidence_text(record));
  else if (record.evidence)
    print_line("checked", "for faults only" + evidence_text(record));
}

void print_notes(const Record& record) {
  for (const auto& note : record.notes) print_line("note", note);
}

void print_sides(const Record& record) {
  Table table{{{""}, {"candidate", Align::right}, {"baseline", Align::right}}};
  const auto add = [&](const char* label, const auto& text_of_side) {
    const auto text = [&](const std::optional<Side>& side) {
      return side ? text_of_side(*side) : "";
    };
    if (!text(record.candidate).empty())
      table.rows.push_back({label, text(record.candidate), text(record.baseline)});
  };
  add("registers", [](const Side& side) { return std::to_string(side.regs); });
  add("instructions", [](const Side& side) { return std::to_string(side.sass_total); });
  add("  without NOP", [](const Side& side) { return std::to_string(side.sass_non_nop); });
  add("shared bytes", [](const Side& side) { return std::to_string(side.shared_bytes); });
  add("local bytes", [](const Side& side) { return std::to_string(side.local_bytes); });
  add("compile time", [](const Side& side) { return fmt::format("{:.0f} ms", side.compile_ms); });
  add("time", [](const Side& side) { return side.timing ? timing_text(&*side.timing) : ""; });
  if (table.rows.empty()) return;
  drop_empty_columns(table);
  say("\n");
  print_table(table, 2);
}

void print_card(const Record& record, const Run& run) {
  const Cell verdict = run_verdict_cell(record, run);
  say("{}  {}  {}\n", paint(verdict.colour, verdict.text),
      paint(Colour::bold, printable(title_of(record))), record.arch);
  print_checked(record);
  print_remarks(record, true);
  print_notes(record);
  print_line("class", class_name(record));
  if (record.speed)
    say("  {:<10}{}\n", "speed", paint(colour_of(*record.speed), speed_text(*record.speed)));
  print_sides(record);
}

std::vector<Cell> row_of(const Record& record, const Run& run) {
  const auto count = [&](u32 Side::*field) -> std::string {
    if (!record.candidate) return "";
    const s64 ours = (*record.candidate).*field;
    const s64 delta = record.baseline ? ours - (*record.baseline).*field : 0;
    return delta == 0 ? std::to_string(ours) : fmt::format("{} ({:+})", ours, delta);
  };
  const bool is_timed = record.candidate && record.candidate->timing;
  return {title_of(record),
          run_verdict_cell(record, run),
          count(&Side::regs),
          count(&Side::sass_non_nop),
          class_name(record),
          is_timed ? fmt::format("{:.3f} µs", record.candidate->timing->median_us) : "",
          record.speed ? Cell(speed_text(*record.speed), colour_of(*record.speed)) : Cell(),
          record.checked_against == "itself" ? "compared with itself" : ""};
}

std::vector<const Record*> failures_first(const Run& run) {
  std::vector<const Record*> records;
  for (const auto& record : run.records) records.push_back(&record);
  std::ranges::stable_sort(records, {}, [](const Record* record) {
    return is_failure(record->verdict) ? 0 : record->verdict == Verdict::skipped ? 1 : 2;
  });
  return records;
}

bool is_of_two_programs(const Record& record) {
  return record.entry.empty() && !record.baseline_source.empty();
}

bool has_telling_notes(const Record& record) {
  return record.mended || (record.inferred && record.checked_against != "itself") ||
         is_of_two_programs(record);
}

void print_paragraph(const Record& record, const Run& run, std::string_view names,
                     bool with_reason) {
  const Cell verdict = run_verdict_cell(record, run);
  say("\n{}  {}\n", paint(verdict.colour, verdict.text), paint(Colour::bold, printable(names)));
  if (record.evidence) print_checked(record);
  print_remarks(record, with_reason);
  if (has_telling_notes(record)) print_notes(record);
}

// The ranked list comes last, where it stays on the screen.
void print_causes(const std::vector<artifact::Cause>& causes, const Run& run) {
  for (const auto& cause : causes) {
    const Record& example = *cause.example;
    print_paragraph(example, run, example.kernel, true);
    std::vector<std::string> others;
    for (const Record* record : cause.records)
      if (record != &example) others.push_back(title_of(*record));
    if (others.empty()) continue;
    print_line("likewise", fmt::format("{} more with {}:", others.size(), cause_text(cause)));
    print_names(others, 12);
  }
  say("\nfailures by cause:\n{}", table_text(causes_table(causes), 2));
}

void print_suite(const Run& run) {
  Table table{{{"kernel"},
               {"verdict"},
               {"regs"},
               {"instructions"},
               {"class"},
               {"time", Align::right},
               {"speed"},
               {"note"}}};
  for (const Record* record : failures_first(run)) table.rows.push_back(row_of(*record, run));
  drop_empty_columns(table);
  print_table(table);
  print_details(run);
}

}  // namespace

std::string launch_text(const Record& record) {
  std::vector<std::string> flags;
  for (const auto& flag : record.launch) flags.push_back(shell_quote(flag));
  return join(flags, " ");
}

Cell run_verdict_cell(const Record& record, const Run& run) {
  return is_only_built(record, run) ? Cell("built") : verdict_cell(record);
}

void print_details(const Run& run) {
  // One cause, such as a missing GPU, can skip a whole suite. It is told once.
  std::map<std::string, std::size_t> skips;
  for (const auto& record : run.records)
    if (record.verdict == Verdict::skipped && record.launch.empty()) ++skips[record.reason];

  const auto causes = causes_of(run.records);
  const bool is_grouped = are_many(causes);
  for (const Record* record : failures_first(run)) {
    if (is_grouped && is_failure(record->verdict)) continue;
    const bool has_reason = record->verdict != Verdict::pass && !is_only_built(*record, run);
    const bool is_borrowed = record->candidate && !record->candidate->borrowed.empty();
    if (!has_reason && record->baseline_error.empty() && !record->inferred && !is_borrowed &&
        !record->mended && !is_of_two_programs(*record))
      continue;
    std::string names = title_of(*record);
    if (has_reason && record->verdict == Verdict::skipped && record->launch.empty()) {
      const std::size_t count = std::exchange(skips[record->reason], 0);
      if (count == 0) continue;
      if (count > 1) names += fmt::format(" and {} more", count - 1);
    }
    print_paragraph(*record, run, names, has_reason);
  }
  if (is_grouped) print_causes(causes, run);
}

void print_in_full(const Record& record, const Run& run, std::string_view name) {
  print_paragraph(record, run, name, true);
  if (!has_telling_notes(record)) print_notes(record);
}

void print_totals(const Run& run) {
  const artifact::Tally tally = artifact::tally_of(run.records);
  say("\n{}: {} passed, {} failed, {} skipped{}\n", count_of(run.records.size(), "kernel"),
      tally.passed, tally.failed, tally.skipped,
      run.mode == "static" ? " (static mode runs nothing)" : "");
  if (run.partial) say("{}\n", paint(Colour::yellow, "partial: the run was interrupted"));
  if (run.records.size() < 2) return;

  std::vector<std::string> calls;
  using Call = artifact::Speed::Call;
  for (const Call call : {Call::faster, Call::slower, Call::same}) {
    const auto count = std::ranges::count_if(run.records, [&](const Record& record) {
      return record.speed && record.speed->call == call;
    });
    if (count > 0) calls.push_back(fmt::format("{} {}", count, name_of(call)));
  }
  if (run.compare) say("code: {}\n", classes_text(tally));
  if (!calls.empty()) say("speed: {}\n", join(calls, ", "));

  std::vector<std::string> renamed;
  for (const Record& record : run.records)
    if (record.extra["hidden_name_changed_code"].boolean()) renamed.push_back(title_of(record));
  if (!renamed.empty())
    say("hiding the entry's name changed OpenPTXas's code for {}\n",
        printable(join(renamed, ", ")));
}

std::string describe_setup(const Run& run) {
  const auto named = [](const artifact::ToolchainInfo& toolchain) {
    return toolchain.version.empty() ? toolchain.name
                                     : fmt::format("{} ({})", toolchain.name, toolchain.version);
  };
  std::string text = named(run.toolchain);
  if (run.compare) text += " against " + named(*run.compare);
  if (!run.device.is_null())
    text += ", on " +
            (run.device["kind"].string() == "emu" ? "the emulator" : run.device["name"].string());
  return printable(text);
}

void print_run(const Run& run) {
  say("{}\n\n", describe_setup(run));
  if (run.records.size() == 1)
    print_card(run.records[0], run);
  else
    print_suite(run);
  for (const Record& record : run.records) print_costs(record, run.records.size() > 1);
  print_totals(run);
  if (std::ranges::any_of(run.records, [](const Record& record) {
        return record.inferred && record.finding &&
               record.finding->kind == artifact::Finding::Kind::undecided;
      }))
    say("a guessed call left something undecided; `workbench capture` takes the real one from your "
        "program, for --call\n");
}

}  // namespace workbench::report
