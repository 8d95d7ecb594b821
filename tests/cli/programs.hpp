#pragma once

#include <algorithm>

#include "support/support.hpp"

// For the tests of whole programs.
namespace workbench::test {

inline std::string program_path(const std::string& name) {
  return source_path("tests/data/programs/" + name + ".cu");
}

// The record whose name holds this, of a run with one or of a suite.
inline Json record_of(const Json& run, std::string_view name) {
  if (!run.has("kernels")) return contains(run["kernel"].string(), name) ? run : Json();
  const auto& records = run["kernels"].items();
  const auto found = std::ranges::find_if(
      records, [&](const Json& record) { return contains(record["kernel"].string(), name); });
  return found == records.end() ? Json() : *found;
}

}  // namespace workbench::test
