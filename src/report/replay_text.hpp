#pragma once

#include "artifact/diff.hpp"
#include "artifact/read.hpp"
#include "report/table.hpp"

// Words and lines that the replay commands share.
namespace workbench::report {

// YYYYMMDD_HHMMSS as "YYYY-MM-DD HH:MM:SS", with `separator` for the space. Other text is kept.
std::string date_text(const std::string& timestamp, char separator = ' ');

// "PASS", or "PASS (emulated)".
Cell verdict_cell(const artifact::Record& record);

// Empty where there is none.
std::string_view class_name(const artifact::Record& record);

// "0 failed, 2 skipped, 19 passed", and "BYTE_EXACT 3, STRUCTURAL 9, GAP 1, MIXED 2".
Cell verdicts_cell(const artifact::Tally& tally);
std::string classes_text(const artifact::Tally& tally);

// "2.214 us [2.211, 2.218]"; empty for no timing.
std::string timing_text(const artifact::Timing* timing);

// "slower, 1.042 times the baseline's time [1.039, 1.046]".
std::string speed_text(const artifact::Speed& speed);

// Why it did not pass, with the first mismatch and the inputs there. It can take several lines.
std::string explanation_of(const artifact::Record& record);

std::string first_line(std::string_view text);

// Separated by commas, on as many lines as they need.
void print_names(const std::vector<std::string>& names, std::size_t indent);

// A line for each failure, then the skipped kernels by reason; each part ends in an empty line.
void print_problems(const std::vector<const artifact::Record*>& records);

// What a replayed JSON document says of the run that it came from.
Json run_json(const artifact::Artifact& run);

// Adds the verdict, class and device of a record, and whatever explains them.
Json& add_outcome(Json& json, const artifact::Record& record);

// Prints "  label:          value", as forge-workbench lays out a figure.
void print_figure(std::string_view label, std::string_view value);

// Prints "label:    value", unless the value is empty.
void print_heading(std::string_view label, const Cell& value);

}  // namespace workbench::report
