#include "base/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/unicode.hpp"

namespace workbench {

bool is_terminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width(std::size_t otherwise, std::FILE* stream) {
  winsize size = {};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : otherwise;
}

namespace {

constexpr std::array<std::string_view, 7> colour_codes = {
    "\x1b[0m", "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[36m", "\x1b[2m", "\x1b[1m"};

bool uses_colour() {
  static const bool enabled = [] {
    const char* refusal = std::getenv("NO_COLOR");
    return is_terminal() && (refusal == nullptr || *refusal == 0);
  }();
  return enabled;
}

// The length of the control character that the text starts with, unless it is one that we write.
std::size_t control_at(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte == 0xc2) return text.size() > 1 && printable(text.substr(0, 2)) == " " ? 2 : 0;
  if ((byte >= ' ' && byte != 0x7f) || byte == '\n' || byte == '\t' || text.starts_with("\r\n"))
    return 0;
  const auto is_next = [&](std::string_view code) { return text.starts_with(code); };
  return uses_colour() && std::ranges::any_of(colour_codes, is_next) ? 0 : 1;
}

}  // namespace

std::string paint(Colour colour, std::string_view text) {
  if (!uses_colour() || colour == Colour::none) return std::string(text);
  return fmt::format("{}{}{}", colour_codes.at(static_cast<std::size_t>(colour)), text,
                     colour_codes[0]);
}

void write_text(std::FILE* stream, std::string_view text) {
  std::string safe(text);
  for (std::size_t at = 0; at < text.size(); ++at)
    if (const std::size_t size = control_at(text.substr(at))) safe.replace(at, size, size, ' ');
  if (std::fwrite(safe.data(), 1, safe.size(), stream) < safe.size() && stream == stdout)
    finish_output();
}

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("standard output", "cannot write it: " + errno_text(),
                "check where it is redirected to");
}

void StatusLine::show(std::string_view text) const {
  if (!visible_) return;
  const std::string line = printable(first_bytes(text, terminal_width(80, stderr) - 1));
  std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr);
}

}  // namespace workbench
