#pragma once

#include "artifact/read.hpp"

namespace workbench::artifact {

// One record of a suite, or the whole of a kernel or Forge artifact. Whatever is missing or of
// another type reads as absent. Leaves `bucket` and `stored` to the caller.
Entry entry_from_json(const Json& json);

// A count, or 0 where the value is not one.
u32 count_from_json(const Json& json);

std::vector<std::string> strings_from_json(const Json& json);

}  // namespace workbench::artifact
