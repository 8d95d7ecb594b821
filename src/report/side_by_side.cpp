#include "report/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/listing.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

using sass::Change;
using sass::Half;
using sass::Row;

// A rare longer instruction pushes its own row out, rather than all of them.
constexpr std::size_t widest_column = 60;
constexpr std::string_view divider = " | ";

// Text of which some characters are highlighted.
struct Marked {
  std::string text;
  std::string carets;  // as long as the text: '^' or ' '

  void add(std::string_view part, bool highlighted = false) {
    text += part;
    for (const char character : part) carets += highlighted && character != ' ' ? '^' : ' ';
  }

  void pad(std::size_t width) { add(std::string(width - std::min(width, text.size()), ' ')); }

  std::string painted(Colour colour) const {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t end = std::min(carets.find_first_not_of(carets[at], at), text.size());
      result += paint(carets[at] == '^' ? colour : Colour::none, text.substr(at, end - at));
      at = end;
    }
    return result;
  }
};

void add_instruction(Marked& line, const Half& half, bool whole) {
  for (std::size_t i = 0; i < half.fields.size(); ++i) {
    if (i > 2) line.add(",");
    if (i > 1 || (i == 1 && !half.fields[0].text.empty())) line.add(" ");
    line.add(printable(half.fields[i].text), whole || half.fields[i].differs);
  }
}

Marked column(const Row& row, const std::optional<Half>& half, const std::optional<Half>& other,
              bool show_control) {
  Marked line;
  if (!half) return line;
  if (row.is_label) {
    line.add(half->fields[0].text + ":");
    return line;
  }
  line.add(fmt::format("{:04x}  ", half->offset));
  if (show_control) {
    const auto columns = control_columns(half->control);
    const auto others = other ? control_columns(other->control) : columns;
    for (std::size_t i = 0; i < columns.size(); ++i)
      line.add(columns[i] + ' ', columns[i] != others[i]);
  }
  add_instruction(line, *half, !other);
  return line;
}

// Carets under a line that has nothing in common with its neighbour would be mere noise.
bool deserves_carets(const Row& row) {
  if (row.change != Change::modified) return row.change == Change::control && row.is_marked;
  const auto opcode = [](const Half& half) { return split(half.fields[1].text, '.').front(); };
  return opcode(*row.old_half) == opcode(*row.new_half);
}

void add_line(std::string& text, std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  text += line + '\n';
}

void add_fold(std::string& text, u32 rows) {
  if (rows > 0) add_line(text, paint(Colour::dim, "  ... " + count_of(rows, "unmarked line")));
}

std::string mark(const Row& row) {
  if (row.is_marked) return paint(Colour::yellow, "!");
  return row.change == Change::control ? paint(Colour::dim, "~") : " ";
}

}  // namespace

std::string side_by_side(const sass::CodeDiff& diff, const SideBySideOptions& options) {
  const bool control = options.show_control;
  const std::string titles = control ? fmt::format("      {}", control_titles) : "";
  const std::size_t limit = widest_column + (control ? control_titles.size() : 0);
  std::size_t width = std::min(std::max(options.old_title.size(), titles.size()), limit);
  for (const Row& row : diff.rows) {
    width = std::clamp(column(row, row.old_half, row.new_half, control).text.size(), width, limit);
  }

  std::string text;
  const auto add_heading = [&](std::string_view left, std::string_view right) {
    add_line(text, paint(Colour::bold, fmt::format("  {:<{}}{}{}", left, width, divider, right)));
  };
  add_heading(printable(options.old_title), printable(options.new_title));
  if (control) add_heading(titles, titles);

  const bool has_colour = !paint(Colour::red, "").empty();
  for (const Row& row : diff.rows) {
    add_fold(text, row.rows_left_out);
    Marked left = column(row, row.old_half, row.new_half, control);
    const Marked right = column(row, row.new_half, row.old_half, control);
    left.pad(width);
    add_line(text, fmt::format("{} {}{}{}", mark(row), left.painted(Colour::red), divider,
                               right.painted(Colour::green)));
    if (!has_colour && deserves_carets(row)) {
      add_line(text, fmt::format("  {}{}{}", left.carets, divider, right.carets));
    }
  }
  add_fold(text, diff.rows_left_out);
  return text;
}

std::string instruction_text(const Half& half) {
  Marked line;
  add_instruction(line, half, false);
  return line.text;
}

}  // namespace workbench::report
