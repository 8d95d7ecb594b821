#pragma once

#include <map>
#include <optional>

#include "toolchain/lines.hpp"

namespace workbench::toolchain {

// Turns the file names that a compiler wrote into the user's files, and reads lines of them.
class LineFiles {
 public:
  explicit LineFiles(const Source& source) : source_(source) {}

  // A line of the source itself.
  Line own_line(u32 number);

  // Nothing for a file of the toolkit, the compiler or Triton. `size` is the file's when it was
  // compiled, or 0: a file that has changed since gives no text.
  std::optional<Line> line_in(const fs::path& compiled, u32 number, u64 size = 0);

 private:
  struct File {
    std::string name;
    std::vector<std::string> lines;
  };

  std::optional<File> find(const fs::path& compiled, u64 size) const;
  static Line line_of(const File& file, u32 number);

  const Source& source_;
  std::optional<File> own_;
  std::map<fs::path, std::optional<File>> files_;
};

}  // namespace workbench::toolchain
