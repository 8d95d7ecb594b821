#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cubin/cubin.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::toolchain {

struct Line {
  std::string file;
  u32 number = 0;
  std::string text;  // trimmed; empty where the file cannot be read
};

// The source lines of one kernel's instructions.
struct LineTable {
  struct Row {
    u32 offset = 0;  // it holds from here up to the next row's
    Line line;
  };
  std::vector<Row> rows;      // by rising offset; empty where they cannot be had
  std::optional<Line> start;  // where the kernel is declared

  std::optional<Line> at(u32 offset) const;
};

// The cubins in which `find_lines` looks, kept so that all the kernels of one build share them.
class LinedCubins {
 public:
  // Made once, whichever thread asks. Null where `make` gives no bytes.
  const cubin::Cubin* get(LineInfo kind, const std::function<Bytes()>& make);

 private:
  struct Parsed {
    Bytes bytes;
    cubin::Cubin cubin;
  };

  std::mutex mutex_;
  std::map<LineInfo, Parsed> made_;
};

// Builds the source once more with line information, and takes the lines only where that leaves the
// code of `build` as it is. Code that was inlined from a system header has the line of its call.
LineTable find_lines(const Toolchain& toolchain, const Source& source, Arch arch,
                     const Build& build, std::string_view entry, double timeout_s,
                     LinedCubins& cubins);

// The line that a failed build's message points at.
std::optional<Line> line_of_error(const Source& source, const Build& build);

}  // namespace workbench::toolchain
