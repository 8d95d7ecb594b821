#pragma once

#include <optional>
#include <string_view>

#include "base/files.hpp"

namespace workbench {

// WORKBENCH_CACHE_DIR, else workbench/ in the user's cache folder. It can be deleted at any time.
fs::path cache_folder();

// The content cache. `kind` names a subfolder, and `key` is a hash of all that decides the value.
// It is safe across threads and processes, and never fails: a damaged entry is a miss, and a folder
// that cannot be written stores nothing. Past WORKBENCH_CACHE_MB, the entries longest unused go.
std::optional<Bytes> cache_get(std::string_view kind, std::string_view key);
void cache_put(std::string_view kind, std::string_view key, ByteSpan value);

}  // namespace workbench
