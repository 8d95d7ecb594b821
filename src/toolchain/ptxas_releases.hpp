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

// Those from `first` to `last`, oldest first. An empty end is open, and "12.4" takes in all
// of 12.4. Where the index cannot be asked, it warns and gives those that are already here.
std::vector<std::string> ptxas_releases(std::string_view first, std::string_view last);

}  // namespace workbench::toolchain
