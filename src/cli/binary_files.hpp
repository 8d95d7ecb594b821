#pragma once

#include <list>

#include "base/files.hpp"
#include "sass/binary.hpp"

namespace workbench::cli {

class SourceFlags;

// Opens CUDA binaries, and captures as the cubins of their launches. With `sources`, it builds
// those too. It must outlive what it opens.
class BinaryFiles {
 public:
  explicit BinaryFiles(cubin::Selection selection, SourceFlags* sources = nullptr)
      : selection_(std::move(selection)), sources_(sources) {}

  // As one binary.
  sass::Binary open(const std::vector<std::string>& paths);
  // Where only captures were opened, it takes just the kernels that they launch.
  cubin::Selection selection() const;

 private:
  cubin::Selection selection_;
  SourceFlags* sources_;
  std::list<MappedFile> mapped_;
  std::vector<std::string> launched_;
  bool has_others_ = false;
};

}  // namespace workbench::cli
