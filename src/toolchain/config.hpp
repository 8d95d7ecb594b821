#pragma once

#include "toolchain/step.hpp"

namespace workbench::toolchain {

// A [toolchains.NAME] table.
struct CustomToolchain {
  std::string name;
  fs::path folder;             // the file's own: the command runs there
  Words command;               // with placeholders
  std::string input = ".ptx";  // the ending of the files that it takes, in lower case
  bool makes_cubin = true;
  std::optional<Arch> arch;
  Words files;  // what the compiler is made of. Without them, nothing is cached
  Variables environment;

  bool takes_other_kind() const { return input != ".ptx" && input != ".cu"; }
};

// workbench.toml, as docs/toolchains.md describes it.
struct Config {
  fs::path file, folder;  // empty where there is none
  fs::path stack_root;
  std::vector<CustomToolchain> toolchains;
  Words forge_prefix;
  std::string forge_program;
};

// Reads WORKBENCH_CONFIG, else the nearest workbench.toml in or above the current folder.
// Throws an Error with the file and the line.
Config load_config();

// A program as the file names it: on PATH, or by a path that starts from the file's folder.
std::optional<fs::path> find_program_from(const fs::path& folder, std::string_view name);

// In lower case, with its dot.
std::string ending_of(const fs::path& file);

bool is_variable_name(std::string_view text);

// Removes the first word from the text, and gives it as `split_words` would.
std::optional<std::string> take_word(std::string_view& text, std::string_view place);

// Splits at spaces, except within quotes or after a backslash. Nothing else is special.
Words split_words(std::string_view text, std::string_view place);

}  // namespace workbench::toolchain
