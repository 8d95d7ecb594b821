#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Finds the records of a suite artifact without parsing them, since a trend needs one record of
// each of thousands of files. It goes by the indentation that we and forge-workbench both write.
namespace workbench::artifact {

struct Skimmed {
  std::string header;  // the document with its "kernels" array emptied
  std::vector<std::string_view> records;
};

// Nothing for a text that is laid out in any other way, which must then be parsed whole.
std::optional<Skimmed> skim_suite(std::string_view text);

// The record's name, where "kernel" is its first member and the name has no escapes.
std::optional<std::string_view> peek_kernel(std::string_view record);

// Whether its `build` or `correctness` is "FAIL".
bool peek_failure(std::string_view record);

}  // namespace workbench::artifact
