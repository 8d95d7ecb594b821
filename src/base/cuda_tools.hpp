#pragma once

#include <optional>
#include <string_view>

#include "base/files.hpp"

namespace workbench {

// Finds one of NVIDIA's programs. The order: WORKBENCH_<NAME> (such as WORKBENCH_PTXAS), what ./dev
// installed beside this build, CUDA_HOME, CUDA_PATH, our wheel's extra, PATH, /usr/local/cuda, and
// NVIDIA's wheels in the active or the user's Python environment.
std::optional<fs::path> find_cuda_tool(std::string_view name);

// The same, or an Error that says where it was looked for and how to get it.
fs::path require_cuda_tool(std::string_view name);

// The installations named above that exist: folders with bin/, lib/ or lib64/, and include/.
std::vector<fs::path> cuda_roots();

std::string how_to_get_cuda_tool(std::string_view name);

// The Python that pip installed this binary for, if it did.
std::optional<fs::path> own_python();

// Stands for a file's content in a cache key. The hash is remembered under the file's inode, size
// and times, so a large program is read only when it has changed.
std::string file_fingerprint(const fs::path& path);

}  // namespace workbench
