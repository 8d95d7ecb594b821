#pragma once

#include "workload/manifest.hpp"

// Arguments that are given one by one, as NAME=SPEC or INDEX=SPEC.
namespace workbench::workload {

// The name or the index, and the spec. Nothing for a spec that goes by position, such as u32=1024.
std::optional<std::pair<std::string, Text>> split_single_argument(const Text& text);

// Throws an Error at the text's place.
GivenArgument parse_single_argument(const Text& text, const std::vector<Size>& sizes,
                                    LoadedFiles& files);

// Changes the size of that name or, in a workload that has all its arguments, the buffer of that
// name or the argument at that index. False where there is none.
bool replace_argument(Workload& workload, const std::string& parameter, const Text& value);

}  // namespace workbench::workload
