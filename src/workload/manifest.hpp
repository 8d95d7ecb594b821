#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "workload/argument.hpp"
#include "verify/compare.hpp"
#include "workload/npy.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::workload {

struct Script {
  std::string text;  // Lua
  std::string file;
  int first_line = 1;  // of the text, in that file
};

// A kernel to check, and all that is known of how. For a bare source file, that is only the source.
struct Manifest {
  std::string name, description;
  std::string place;  // where the arguments were given, for errors
  toolchain::Source source;
  std::string entry;  // empty for every kernel in the source
  GeometryChoice geometry;
  std::optional<std::vector<Argument>> arguments;  // inferred where absent
  Rules rules;

  // The reference: at most one of the two.
  std::optional<Script> script;
  std::vector<Array> expected;  // for each written argument, in order

  std::vector<std::string> suites, aliases;
  int min_sm = 0;
  std::string affects;  // the compiler versions with the bug that it brings out

  bool has_reference() const { return script || !expected.empty(); }
};

// Gives the text of a file beside an embedded manifest, if there is one.
using EmbeddedText = std::function<std::optional<std::string_view>(const fs::path&)>;

// The files that it names are beside `path`: on disk, or in `embedded` where that is given.
// Throws an Error with the file and the line.
Manifest parse_manifest(std::string_view text, const fs::path& path,
                        const EmbeddedText& embedded = {});

// A .toml, .ptx, .cu or .cubin file.
Manifest read_kernel(const fs::path& path);

// The manifests in a folder and below it, and the sources that none of them names, sorted by path.
std::vector<Manifest> read_folder(const fs::path& folder);

}  // namespace workbench::workload
