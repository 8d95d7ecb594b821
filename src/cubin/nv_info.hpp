#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cubin/elf.hpp"

// The `.nv.info` sections in words, exactly as cuobjdump words them: version 13.5 for a cubin that
// says it is from CUDA 13.3 or later, and 13.2 for any other.
namespace workbench::cubin {

struct InfoItem {
  std::string_view attribute;
  std::string_view format;
  std::optional<std::string> value;  // may hold tabs and newlines
};

struct InfoSection {
  std::string_view name;
  std::string_view function;  // empty in the module's own section
  std::vector<InfoItem> items;
};

// A value that we cannot interpret, because its attribute is new or malformed, is given in hex.
std::vector<InfoSection> describe_nv_info(const Elf& elf);

}  // namespace workbench::cubin
