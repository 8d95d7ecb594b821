#include "infer/ptx_reader.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace workbench::infer {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '%' ||
         letter == '$';
}

std::size_t end_of(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == npos ? text.size() : at + closer.size();
}

// .loc and .file go too, because they end with the line and not with a semicolon.
std::string without_comments(std::string_view ptx) {
  std::string text;
  for (std::size_t at = 0; at < ptx.size();) {
    const std::string_view rest = ptx.substr(at);
    const bool is_location = rest.starts_with(".loc ") || rest.starts_with(".loc\t");
    if (rest.starts_with("//") || rest.starts_with(".file") || is_location) {
      at = end_of(ptx, "\n", at);
      text += ' ';
    } else if (rest.starts_with("/*")) {
      at = end_of(ptx, "*/", at + 2);
      text += ' ';
    } else {
      text += ptx[at++];
    }
  }
  return text;
}

// The runs of letters, digits, _, % and $.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_name_letter)) != text.end();) {
    const auto end = std::find_if_not(at, text.end(), is_name_letter);
    words.emplace_back(at, end);
    at = end;
  }
  return words;
}

PtxParameter read_parameter(std::string_view text) {
  PtxParameter parameter;
  const std::size_t bracket = text.find('[');
  const auto words = words_of(text.substr(0, bracket));
  for (const auto& word : words) {
    const auto bits = parse_unsigned(std::string_view(word).substr(1));
    if (parameter.type.empty() && bits && contains("usbf", word.substr(0, 1))) {
      parameter.type = word;
      parameter.size = static_cast<u32>(*bits / 8);
    }
    parameter.name = word;
  }
  parameter.is_pointer = contains(text, ".ptr");
  parameter.is_array = bracket != npos;
  if (parameter.is_array)
    for (const auto& length : words_of(text.substr(bracket)))
      parameter.size *= static_cast<u32>(parse_unsigned(length).value_or(0));
  return parameter;
}

PtxOperand read_operand(std::string_view text) {
  PtxOperand operand{.is_address = contains(text, "[")};
  for (auto& word : words_of(text)) {
    if (std::isdigit(static_cast<unsigned char>(word[0])) == 0)
      operand.names.push_back(std::move(word));
    else
      operand.offset = parse_unsigned(word).value_or(0);
  }
  return operand;
}

std::vector<PtxOperand> read_operands(std::string_view text) {
  std::vector<PtxOperand> operands;
  int depth = 0;
  for (std::size_t start = 0, at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (text[at] == ',' && depth == 0)) {
      operands.push_back(read_operand(text.substr(start, at - start)));
      start = at + 1;
    } else if (contains("{[(", text.substr(at, 1))) {
      ++depth;
    } else if (contains("}])", text.substr(at, 1))) {
      --depth;
    }
  }
  return operands;
}

// Drops the braces of scopes, and labels.
std::string_view without_prefixes(std::string_view statement) {
  for (;;) {
    statement =
        statement.substr(std::min(statement.find_first_not_of(" \t\r\n{}"), statement.size()));
    const auto name_size = std::ranges::find_if_not(statement, is_name_letter) - statement.begin();
    const std::string_view rest = trim(statement.substr(name_size));
    if (!rest.starts_with(':')) return statement;
    statement = rest.substr(1);
  }
}

std::string_view take_token(std::string_view& text) {
  const std::string_view token = text.substr(0, text.find_first_of(" \t\r\n[{("));
  text = trim(text.substr(token.size()));
  return token;
}

std::vector<PtxInstruction> read_body(std::string_view text) {
  std::vector<PtxInstruction> body;
  for (const auto piece : split(text, ';')) {
    std::string_view statement = without_prefixes(piece);
    if (statement.starts_with('.')) continue;
    PtxInstruction instruction{.is_guarded = statement.starts_with('@')};
    if (instruction.is_guarded) take_token(statement);
    instruction.words = words_of(take_token(statement));
    instruction.operands = read_operands(statement);
    if (!instruction.words.empty()) body.push_back(std::move(instruction));
  }
  return body;
}

std::size_t end_of_scope(std::string_view text, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at + 1;
  }
  return text.size();
}

std::vector<PtxParameter> read_parameters(std::string_view head) {
  std::vector<PtxParameter> parameters;
  const std::size_t open = head.find('(');
  if (open == npos) return parameters;
  for (const auto text : split(head.substr(open, head.find(')') - open), ','))
    if (contains(text, ".param")) parameters.push_back(read_parameter(text));
  return parameters;
}

}  // namespace

bool PtxInstruction::has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

std::optional<PtxKernel> read_ptx_kernel(std::string_view ptx, std::string_view entry) {
  const std::string stripped = without_comments(ptx);
  std::string_view rest = stripped;
  std::optional<PtxKernel> kernel;
  std::string reachable;
  for (std::size_t at = 0; (at = rest.find(".entry")) != npos;) {
    reachable += rest.substr(0, at);
    const std::size_t open = std::min(rest.find_first_of("{;", at), rest.size());
    const bool is_defined = rest.substr(open).starts_with('{');
    const std::size_t end = is_defined ? end_of_scope(rest, open) : open;
    const std::string_view head = rest.substr(at, open - at), body = rest.substr(open, end - open);
    if (const auto words = words_of(head); is_defined && words.size() > 1 && words[1] == entry) {
      kernel = {read_parameters(head), read_body(body)};
      reachable += body;
    }
    rest.remove_prefix(end);
  }
  if (kernel) kernel->reachable_text = reachable.append(rest);
  return kernel;
}

}  // namespace workbench::infer
