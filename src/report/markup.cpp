#include "report/markup.hpp"

#include <algorithm>

#include "base/unicode.hpp"

namespace workbench::report {

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string markdown_code(std::string_view text) {
  std::string content;
  for (const char letter : printable(text)) {
    if (letter == '|') content += '\\';
    content += letter;
  }
  // More backticks than the text holds, so that it cannot end the span.
  const auto inner = static_cast<std::size_t>(std::ranges::count(content, '`'));
  const std::string fence(inner + 1, '`'), padding(inner > 0 ? 1 : 0, ' ');
  return fence + padding + content + padding + fence;
}

}  // namespace workbench::report
