#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

// The releases of ptxas in NVIDIA's wheels. pip fetches them, so the user's index settings hold.
namespace workbench::toolchain {

// The ptxas of the newest release that starts with `wanted`: "12.4", "12.4.131", or "latest".
// Its first use fetches it into the cache, and says so. Throws an Error that says what to download.
fs::path require_ptxas_release(std::string_view wanted);

struct ReleaseList {
  std::vector<std::string> versions;  // oldest first
  bool is_complete = true;  // else the index could not be asked, and these are the ones at hand
};

// Those from `first` to `last`. An empty end is open, and "12.4" takes in all of 12.4.
ReleaseList ptxas_releases(std::string_view first, std::string_view last);

}  // namespace workbench::toolchain
