#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

// The real cuobjdump, as the reference for `inspect`.
namespace workbench::test {

// The `.nv.info` sections in the output of `cuobjdump -elf`, with the two blank lines between them.
// They are cached under the cubin's content and cuobjdump's.
std::string reference_nv_info(const fs::path& cubin);

// Both texts around the first byte that differs; empty where they agree.
std::string first_difference(std::string_view place, std::string_view ours,
                             std::string_view theirs);

struct Parity {
  std::size_t cubins = 0;   // compared
  std::size_t refused = 0;  // by cuobjdump, as it refuses ptxas 12.0's cubins for sm_90
  std::vector<std::string> differences;
};

// Compares --nv-info, --res-usage and --extract with cuobjdump, on all cores, over a binary or over
// the cubins in a folder.
Parity compare_with_cuobjdump(const fs::path& path);

}  // namespace workbench::test
