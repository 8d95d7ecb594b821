#include "artifact/causes.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"

namespace workbench::artifact {
namespace {

constexpr auto npos = std::string_view::npos;

// "STG", of "@!P0 STG.E.64 [R2], R4".
std::string opcode_of(std::string_view instruction) {
  for (const auto word : split(instruction, ' '))
    if (!word.empty() && !word.starts_with('@'))
      return std::string(word.substr(0, word.find_first_of(".;")));
  return "";
}

// Compilers write "PLACE: error: MESSAGE", with warnings before it.
std::string_view telling_part(std::string_view reason) {
  const auto lines = split_lines(trim(reason));
  for (const auto line : lines)
    for (const std::string_view mark : {": error", "; error", "; fatal", "fatal error"})
      if (const auto at = line.find(mark); at != npos)
        if (const auto colon = line.find(": ", at + mark.size()); colon != npos)
          return trim(line.substr(colon + 1));
  return lines.empty() ? "" : lines.front();
}

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_%$", {&letter, 1});
}

// The length of the quotation or the word that starts the text; else 1.
std::size_t token_size(std::string_view text) {
  if (contains("'\"`", text.substr(0, 1)))
    if (const auto end = text.find(text.front(), 1); end != npos) return end + 1;
  std::size_t size = 0;
  // An apostrophe inside a word, as in "can't", opens no quotation.
  while (size < text.size() && (is_in_word(text[size]) || (size > 0 && text[size] == '\''))) ++size;
  return std::max<std::size_t>(size, 1);
}

std::string without_names_and_numbers(const Record& record) {
  constexpr std::size_t longest = 160;
  std::string_view text = telling_part(record.reason);
  std::string general;
  while (!text.empty() && general.size() < longest) {
    const bool is_source = !record.source.empty() && text.starts_with(record.source);
    const auto token = text.substr(0, is_source ? record.source.size() : token_size(text));
    text.remove_prefix(token.size());
    const bool is_quoted = token.size() > 1 && !is_in_word(token.front());
    if (is_source || is_quoted || token == record.entry || token == record.kernel ||
        token.starts_with('%') || token.starts_with('$'))
      general += "…";
    else if (token.find_first_of("0123456789") != npos)
      general += std::isdigit(static_cast<unsigned char>(token.front())) != 0 ? "N" : "…";
    else
      general += token;
  }
  return general;
}

std::pair<std::string, std::string> key_of(const Record& record) {
  if (!record.finding)
    return {std::string(name_of(record.verdict)),
            record.mismatch ? "" : without_names_and_numbers(record)};
  const Finding& finding = *record.finding;
  const std::string kind(kind_name(finding));
  if (finding.site) return {kind, opcode_of(finding.site->instruction)};
  // These kinds say nothing of the cause; only the compiler's or the driver's message does.
  const bool needs_message =
      finding.kind == Finding::Kind::build || finding.kind == Finding::Kind::crash;
  return {kind, needs_message ? without_names_and_numbers(record) : ""};
}

}  // namespace

std::vector<Cause> causes_of(const std::vector<const Record*>& records) {
  std::vector<Cause> causes;
  std::map<std::pair<std::string, std::string>, std::size_t> index_of;
  for (const Record* record : records) {
    if (!is_failure(record->verdict)) continue;
    const auto [known, is_new] = index_of.try_emplace(key_of(*record), causes.size());
    if (is_new) causes.push_back({known->first.first, known->first.second});
    causes[known->second].records.push_back(record);
  }
  for (Cause& cause : causes)
    cause.example = std::ranges::min(cause.records, {}, [](const Record* record) {
      return record->candidate ? record->candidate->sass_non_nop : UINT32_MAX;
    });
  std::ranges::stable_sort(causes, std::greater(),
                           [](const Cause& cause) { return cause.records.size(); });
  return causes;
}

std::vector<Cause> causes_of(const std::vector<Record>& records) {
  std::vector<const Record*> pointers;
  for (const Record& record : records) pointers.push_back(&record);
  return causes_of(pointers);
}

Json to_json(const std::vector<Cause>& causes) {
  Json list = Json::array();
  for (const Cause& cause : causes) {
    Json names;
    for (const Record* record : cause.records) names.push(record->kernel);
    list.push(Json::object({{"kind", cause.kind},
                            {"detail", cause.detail},
                            {"count", cause.records.size()},
                            {"example", cause.example->kernel},
                            {"kernels", names}}));
  }
  return list;
}

}  // namespace workbench::artifact
