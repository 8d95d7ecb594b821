#include "base/unicode.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>
#include <utf8proc.h>

#include <algorithm>

#include "base/bytes.hpp"

namespace workbench {
namespace {

constexpr std::string_view replacement = "\ufffd";

// Calls visit(code, bytes) for each character. A stray byte is one, with the code -1.
template <typename Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const auto size = utf8proc_iterate(bytes_of(text).data(), std::ssize(text), &code);
    const std::string_view bytes = text.substr(0, std::max<utf8proc_ssize_t>(size, 1));
    visit(code, bytes);
    text.remove_prefix(bytes.size());
  }
}

}  // namespace

std::string to_utf8(std::string_view raw) {
  using namespace rapidjson;
  MemoryStream bytes(raw.data(), raw.size());
  AutoUTFInputStream<unsigned, MemoryStream> input(bytes);
  if (!input.HasBOM()) return std::string(raw);
  if (input.GetType() == kUTF8) return std::string(raw.substr(std::string_view("\ufeff").size()));
  StringBuffer output;
  while (input.Peek() != 0) Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(input, output);
  return {output.GetString(), output.GetSize()};
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
    return std::string(text);
  std::string valid;
  for_each_character(
      text, [&](int code, std::string_view bytes) { valid += code < 0 ? replacement : bytes; });
  return valid;
}

std::string printable(std::string_view text) {
  std::string shown;
  for_each_character(text, [&](int code, std::string_view bytes) {
    if (code < 0 || code == 0xfffe || code == 0xffff)
      shown += replacement;
    else
      shown += utf8proc_category(code) == UTF8PROC_CATEGORY_CC ? " " : bytes;
  });
  return shown;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  for_each_character(text, [&](int code, std::string_view) {
    width += code < 0xa0 ? 1 : utf8proc_charwidth(code);
  });
  return width;
}

std::string_view first_bytes(std::string_view text, std::size_t count) {
  std::size_t size = 0;
  for_each_character(text, [&](int, std::string_view bytes) {
    if (const std::size_t end = bytes.data() - text.data() + bytes.size(); end <= count) size = end;
  });
  return text.substr(0, size);
}

}  // namespace workbench
