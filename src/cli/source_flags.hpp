#pragma once

#include "cli/command.hpp"
#include "suite/diff_sides.hpp"

namespace workbench::cli {

// Whether the file's ending is that of a source or a manifest.
bool is_source(const std::string& path);

// Lets a command that reads machine code take a source or a catalog kernel, which it builds.
class SourceFlags {
 public:
  void declare(CommandLine& line);
  // Call it after `parse`. With no file, the values of --kernel name kernels of the catalog, and
  // become the files.
  void settle(const CommandLine& line, std::vector<std::string>& files,
              std::vector<std::string>& kernels);

  bool builds(const std::string& file) const;
  // The result views bytes that this holds. Throws an Error where the build fails.
  sass::Binary build(const std::string& file, std::optional<Arch> arch);

 private:
  bool names_catalog(const std::string& file) const;

  std::optional<std::string> toolchain_;
  std::vector<std::string> include_folders_, defines_;
  bool has_no_file_ = false;
  std::list<suite::BuiltSide> built_;
};

}  // namespace workbench::cli
