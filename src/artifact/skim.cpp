#include "artifact/skim.hpp"

namespace workbench::artifact {
namespace {

constexpr auto nowhere = std::string_view::npos;

// Drops the token, if the text starts with it.
bool take(std::string_view& text, std::string_view token) {
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

// Where the first copy of `token` ends. A search stops at each copy of the letter that it looks
// for, so it looks for the one at `rare`.
std::size_t end_of(std::string_view text, std::string_view token, std::size_t rare) {
  for (auto at = text.find(token[rare], rare); at != nowhere; at = text.find(token[rare], at + 1))
    if (text.substr(at - rare).starts_with(token)) return at - rare + token.size();
  return nowhere;
}

std::size_t end_of(std::string_view text, std::string_view token) {
  return end_of(text, token, token.size() - 1);
}

}  // namespace

// No string holds a line break, so what starts a line is never inside one.
std::optional<Skimmed> skim_suite(std::string_view text) {
  const std::size_t start = end_of(text, "\n  \"kernels\": [");
  if (start == nowhere) return std::nullopt;
  Skimmed skimmed{std::string(text.substr(0, start))};
  text.remove_prefix(start);
  do {
    take(text, "\r");
    const std::size_t end = end_of(text, "\n    }");
    if (!text.starts_with("\n    {") || end == nowhere) return std::nullopt;
    skimmed.records.push_back(text.substr(0, end));
    text.remove_prefix(end);
  } while (take(text, ","));
  take(text, "\r");
  if (!text.starts_with("\n  ]")) return std::nullopt;
  skimmed.header += text;
  return skimmed;
}

std::optional<std::string_view> peek_kernel(std::string_view record) {
  take(record, "\n    {");
  take(record, "\r");
  if (!take(record, "\n      \"kernel\": \"")) return std::nullopt;
  const std::string_view name = record.substr(0, record.find('"'));
  if (name.find('\\') != nowhere) return std::nullopt;
  return name;
}

bool peek_failure(std::string_view record) {
  const auto has = [&](std::string_view line) {
    return end_of(record, line, line.find('F')) != nowhere;
  };
  return has("\n      \"correctness\": \"FAIL\"") || has("\n      \"build\": \"FAIL\"");
}

}  // namespace workbench::artifact
