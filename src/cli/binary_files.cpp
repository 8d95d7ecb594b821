#include "cli/binary_files.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/source_flags.hpp"
#include "workload/capture_index.hpp"

namespace workbench::cli {

sass::Binary BinaryFiles::open(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  const auto is_built = [&](const std::string& path) {
    return sources_ != nullptr && sources_->builds(path);
  };
  for (const std::string& path : paths) {
    auto captured = workload::captured_kernels(path);
    if (is_built(path)) captured.clear();
    has_others_ |= captured.empty();
    if (captured.empty()) files.emplace_back(path);
    for (const auto& [cubin, entry] : captured) {
      launched_.push_back(entry);
      if (std::ranges::count(files, cubin) == 0) files.push_back(cubin);
    }
  }
  sass::Binary all{.name = join(paths, ", ")};
  for (const fs::path& file : files) {
    sass::Binary binary = is_built(file)
                              ? sources_->build(file, selection_.arch)
                              : sass::open_binary(mapped_.emplace_back(file).reader(), selection_);
    std::ranges::move(binary.cubins, std::back_inserter(all.cubins));
    std::ranges::move(binary.ptx, std::back_inserter(all.ptx));
    std::ranges::move(binary.problems, std::back_inserter(all.problems));
    all.is_lone_cubin = binary.is_lone_cubin && files.size() == 1;
  }
  return all;
}

cubin::Selection BinaryFiles::selection() const {
  cubin::Selection selection = selection_;
  if (!has_others_) selection.symbols = launched_;
  return selection;
}

}  // namespace workbench::cli
