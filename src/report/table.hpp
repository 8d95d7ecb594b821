#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/terminal.hpp"

namespace workbench::report {

struct Cell {
  Cell(std::string content = {}, Colour shade = Colour::none)
      : text(std::move(content)), colour(shade) {}
  Cell(std::string_view content, Colour shade = Colour::none) : text(content), colour(shade) {}
  Cell(const char* content, Colour shade = Colour::none) : text(content), colour(shade) {}

  std::string text;
  Colour colour;
};

enum class Align { left, right };

struct Column {
  std::string title;
  Align align = Align::left;
};

// A row may be shorter than `columns`.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

// Aligned lines without trailing spaces, under the titles and a rule unless no column has a title.
std::string table_text(const Table& table, std::size_t indent = 0);
void print_table(const Table& table, std::size_t indent = 0);

// Drops each column that is empty in every row.
void drop_empty_columns(Table& table);

// RFC 4180, with CRLF. Text that a spreadsheet would run as a formula gets a leading apostrophe;
// numbers keep their sign.
std::string table_csv(const Table& table);

}  // namespace workbench::report
