#pragma once

#include "toolchain/step.hpp"

namespace workbench::toolchain {

// CUDA source with its -D settings written at the top, and its own name and line numbers.
std::string with_defines(const Source& source);

// The source's name as that text gives it to the compiler.
std::string line_directive_name(const Source& source);

// The user's file that a path through a Scratch's links stood for. The Scratch may be long gone.
std::optional<fs::path> behind_scratch_link(const Source& source, const fs::path& path);

// A temporary folder in which an outside program compiles one source. The program sees only names
// of our choosing: nvcc hands its arguments to a shell, and splits them at commas.
class Scratch {
 public:
  explicit Scratch(const Source& source);

  std::string input() const { return input_; }
  std::string output() const { return folder_ / "output"; }
  // Where the compiler should write what it read, with `-MD -MF`.
  std::string dependency_file() const { return folder_ / "headers.d"; }
  const fs::path& folder() const { return folder_.path(); }
  // Stands for the folder that the source is in. Empty where there is none.
  const std::string& source_folder() const { return source_folder_; }
  // -I for each of the source's include folders.
  const Words& include_flags() const { return include_flags_; }

  // Runs the program, and takes what it wrote to `output()` as the step's cubin or PTX.
  // Its messages get the user's file names back.
  Product run(std::string_view stage, bool makes_cubin, Command command) const;

 private:
  std::string link_to(const fs::path& target, std::string_view name);

  std::optional<Words> headers_read() const;

  TempFolder folder_{TempFolder::Name::plain};
  fs::path input_;
  std::string source_folder_;
  Words include_flags_;
  std::vector<std::pair<std::string, std::string>> real_names_;
};

void replace_all(std::string& text, std::string_view old, std::string_view with);

// The content of a file that a program should have written; empty where it did not.
std::string read_output(const fs::path& path);

// A compiler that fails has already deleted its files, so a little room proves nothing.
bool is_nearly_full(const fs::path& folder);

}  // namespace workbench::toolchain
