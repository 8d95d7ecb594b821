#include "prove/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "prove/warpgroup_probe.hpp"

namespace workbench::prove {
std::span<const EmbeddedFile> proof_files();
}

namespace workbench::prove {
namespace {

constexpr std::size_t digits = 16;  // of 64 bits

// Cuts the first word off a line.
std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  return word;
}

std::optional<u64> parse_hex(std::string_view text) {
  return text.size() == digits ? parse_unsigned(fmt::format("0x{}", text)) : std::nullopt;
}

std::optional<RecordedForm> parse_form(std::string_view word, std::string_view rest) {
  const std::string_view digest = take_word(rest);
  if (!digest.empty() && digest != "-" && !parse_hex(digest)) return std::nullopt;
  if (is_warpgroup_form(word)) return RecordedForm{{}, parse_hex(digest), std::string(word), true};
  if (word.size() != 2 * digits) return std::nullopt;
  const auto high = parse_hex(word.substr(0, digits)), low = parse_hex(word.substr(digits));
  if (!high || !low) return std::nullopt;
  return RecordedForm{{*low, *high}, parse_hex(digest), std::string(rest)};
}

bool read_line(Recording& recording, std::string_view line) {
  if (line.empty() || line.starts_with('#')) return true;
  const std::string_view first = take_word(line);
  if (first == "device") {
    recording.device = line;
    return true;
  }
  if (first == "seed") {
    recording.seed = parse_unsigned(line).value_or(0);
    return parse_unsigned(line).has_value();
  }
  const auto form = parse_form(first, line);
  if (form) recording.forms.push_back(*form);
  return form.has_value();
}

}  // namespace

Recording parse_recording(std::string_view text, std::string_view file) {
  constexpr std::string_view hint =
      "a line is `device NAME`, `seed N`, or a word of 32 hex digits (or a wgmma form) and a "
      "digest of 16 or `-`";
  Recording recording;
  std::size_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (!read_line(recording, trim(line)))
      throw Error(fmt::format("{}:{}", file, number), "not a line of a recording", hint);
  }
  if (recording.forms.empty()) throw Error(file, "lists no instruction", hint);
  return recording;
}

std::string recording_text(const Recording& recording) {
  std::string text = fmt::format(
      "# Written by `workbench prove --record`. Each line has an sm_90 instruction word, a digest "
      "of\n"
      "# the GPU's results, and the disassembly. To add a form, give its word and `-`.\n"
      "device {}\nseed {}\n",
      recording.device, recording.seed);
  for (const RecordedForm& form : recording.forms) {
    const std::string digest = form.digest ? fmt::format("{:016x}", *form.digest) : "-";
    text += form.is_warpgroup ? fmt::format("{} {}\n", form.text, digest)
                              : fmt::format("{:016x}{:016x} {} {}\n", form.word.high, form.word.low,
                                            digest, form.text);
  }
  return text;
}

Recording built_in_recording() {
  const EmbeddedFile& file = proof_files().front();
  return parse_recording(file.text, file.name);
}

}  // namespace workbench::prove
