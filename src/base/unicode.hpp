#pragma once

#include <string>
#include <string_view>

namespace workbench {

// Text in the encoding that its BOM names, as UTF-8. With no BOM it is left as it is.
std::string to_utf8(std::string_view raw);

// Each byte that is not part of a character becomes U+FFFD.
std::string valid_utf8(std::string_view text);

// Valid text for one line of a terminal or of XML. A control character becomes a space.
std::string printable(std::string_view text);

// The columns that it takes on a terminal.
std::size_t width_of(std::string_view text);

// At most that many bytes from the start, with no character cut in two.
std::string_view first_bytes(std::string_view text, std::size_t count);

}  // namespace workbench
