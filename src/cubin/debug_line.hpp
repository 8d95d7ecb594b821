#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cubin/cubin.hpp"

namespace workbench::cubin {

// One kernel's part of a DWARF line table. It views the cubin's bytes.
struct DebugLines {
  struct File {
    std::string_view folder, name;
    u64 size = 0;  // when it was compiled; 0 where that is not recorded
  };
  struct Row {
    u32 offset = 0;                     // it holds from here up to the next row's
    u32 line = 0;                       // 0 for code that belongs to no line
    std::optional<std::size_t> file;    // a valid index; absent in the table of PTX lines
    std::optional<std::size_t> caller;  // of inlined code: the row of its call, an earlier one
  };

  std::vector<File> files;
  std::vector<Row> rows;  // as stored. Of several rows at one offset, the last holds
};

enum class LinesOf {
  source,  // .debug_line: what the PTX's .loc directives say
  ptx,     // .nv_debug_line_sass: lines of the PTX itself
};

// Empty where the cubin has no such table. Throws an Error where it is damaged.
DebugLines read_debug_lines(const Cubin& cubin, const Kernel& kernel, LinesOf what);

}  // namespace workbench::cubin
