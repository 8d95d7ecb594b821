#include "report/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace workbench::report {
namespace {

constexpr std::size_t gutter = 2;

std::vector<Cell> titles_of(const Table& table) {
  std::vector<Cell> titles;
  for (const auto& column : table.columns) titles.emplace_back(column.title, Colour::bold);
  return titles;
}

std::vector<std::size_t> widths_of(const Table& table) {
  std::vector<std::size_t> widths;
  for (const auto& column : table.columns) widths.push_back(width_of(column.title));
  for (const auto& row : table.rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), width_of(row[i].text));
  return widths;
}

std::string csv_field(std::string text) {
  constexpr std::string_view formula_starts = "=+-@\t\r";
  const std::string_view visible = trim(text);
  const bool is_number = visible.find_first_not_of("+-.0123456789eE") == std::string_view::npos &&
                         parse_double(visible.substr(visible.starts_with('+') ? 1 : 0));
  if (!is_number && !visible.empty() &&
      (contains(formula_starts, visible.substr(0, 1)) ||
       contains(formula_starts, text.substr(0, 1))))
    text.insert(text.begin(), '\'');

  // Semicolons and tabs too: spreadsheets in some countries split on them.
  if (text.find_first_of(",\"\r\n;\t") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string table_text(const Table& table, std::size_t indent) {
  const std::vector<std::size_t> widths = widths_of(table);
  std::string text;
  const auto add_row = [&](const std::vector<Cell>& row) {
    std::size_t spaces = indent;  // owed, and written only if something follows them
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t slack = widths[i] - width_of(row[i].text);
      const bool right = table.columns[i].align == Align::right;
      if (right) spaces += slack;
      if (!row[i].text.empty()) {
        text.append(spaces, ' ').append(paint(row[i].colour, printable(row[i].text)));
        spaces = 0;
      }
      spaces += gutter + (right ? 0 : slack);
    }
    text += '\n';
  };

  if (std::ranges::any_of(table.columns, [](const Column& c) { return !c.title.empty(); })) {
    add_row(titles_of(table));
    std::size_t length = gutter * (widths.size() - 1);
    for (const std::size_t width : widths) length += width;
    text.append(indent, ' ').append(paint(Colour::dim, std::string(length, '-'))).append("\n");
  }
  for (const auto& row : table.rows) add_row(row);
  return text;
}

void print_table(const Table& table, std::size_t indent) { say("{}", table_text(table, indent)); }

void drop_empty_columns(Table& table) {
  for (auto& row : table.rows) row.resize(table.columns.size());
  for (std::ptrdiff_t i = std::ssize(table.columns) - 1; i >= 0; --i) {
    if (std::ranges::any_of(table.rows, [&](const auto& row) { return !row[i].text.empty(); }))
      continue;
    table.columns.erase(table.columns.begin() + i);
    for (auto& row : table.rows) row.erase(row.begin() + i);
  }
}

std::string table_csv(const Table& table) {
  std::string text;
  const auto add_row = [&](const std::vector<Cell>& row) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (i > 0) text += ',';
      if (i < row.size()) text += csv_field(row[i].text);
    }
    text += "\r\n";
  };
  add_row(titles_of(table));
  for (const auto& row : table.rows) add_row(row);
  return text;
}

}  // namespace workbench::report
