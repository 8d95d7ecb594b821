#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <string_view>

namespace workbench {

enum class Colour { none, red, green, yellow, cyan, dim, bold };

bool is_terminal(std::FILE* stream = stdout);

// The terminal's columns, or `otherwise` where the stream is not one.
std::size_t terminal_width(std::size_t otherwise, std::FILE* stream = stdout);

// The text in colour where standard output is a terminal and NO_COLOR is not set, else as it is.
std::string paint(Colour colour, std::string_view text);

// All output goes through here, since names and messages come from users' files. It writes a space
// for each control character but line ends, tabs and the codes that `paint` makes.
void write_text(std::FILE* stream, std::string_view text);

// Flushes standard output. Throws an Error if any of it was lost.
void finish_output();

template <typename... Values>
void say(std::FILE* stream, fmt::format_string<Values...> format, Values&&... values) {
  write_text(stream, fmt::format(format, std::forward<Values>(values)...));
}

template <typename... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  say(stdout, format, std::forward<Values>(values)...);
}

// One line on standard error that is written over, and wiped at the end of the scope. It prints
// nothing unless that stream is a terminal. Any thread may call `show`.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { show(""); }

  void show(std::string_view text) const;

 private:
  bool visible_ = is_terminal(stderr);
};

}  // namespace workbench
