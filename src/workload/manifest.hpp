#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "toolchain/toolchain.hpp"
#include "workload/case.hpp"
#include "workload/recording.hpp"
#include "workload/workload.hpp"

namespace workbench::workload {

// Of a source that a manifest finds by its own stem, in the order that they are tried.
inline constexpr const char* source_extensions[] = {".ptx", ".cu", ".cubin", ".cuh",
                                                    ".PTX", ".CU", ".CUBIN", ".CUH",
                                                    ".Ptx", ".Cu", ".Cubin", ".Cuh"};

inline constexpr u64 largest_multiple = u64{1} << 20;

struct Script {
  std::string text;  // Lua
  std::string file;
  int first_line = 1;  // of the text, in that file
};

// A float passes where |got - expected| <= atol + rtol * |expected|. What is absent goes by type.
struct Tolerance {
  std::optional<double> rtol, atol;
};

// One argument of a call whose others are inferred. Just one of `role`, `number` and `argument` is
// set.
struct GivenArgument {
  std::string parameter;             // a name, or an index from 0
  std::string spec;                  // as it was typed, for errors: "n=1000"
  std::optional<Role> role;          // tmp=scratch
  std::string number;                // n=1000: to be parsed by the parameter's type
  std::optional<Argument> argument;  // a full spec, whose fields index `buffers`
  std::vector<Buffer> buffers;
  bool is_optional = false;  // a size that other specs use, which need not name a parameter
  std::string place;
};

// An output's right values, from a .npy file.
struct ExpectedArray {
  std::string buffer;  // its name; empty where the arrays go by the order of the outputs
  Text file;
  Elements elements;
};

// A kernel to check, and all that is known of how. For a bare source file, that is only the source.
struct Manifest {
  std::string name, description;
  std::string place;  // where the arguments were given, for errors
  toolchain::Source source;
  bool is_bare_file = false;  // the user named the source itself
  std::string entry;  // empty for every kernel in the source; of several launches, the first's
  Workload workload;
  std::optional<toolchain::Source> baseline_source;  // where its [baseline] names one
  // What is known of the launch of a call whose arguments are not all given.
  GeometryChoice geometry;
  std::vector<GivenArgument> some_arguments;
  u64 multiple_of = 1;  // the kernel need only be right for sizes that this divides
  Tolerance tolerance;

  // The reference: at most one of the two.
  std::optional<Script> script;
  std::vector<ExpectedArray> expected;  // one for each compared buffer

  std::vector<std::string> suites, aliases;
  int min_sm = 0;
  std::optional<Arch> only_arch;    // where its least architecture is one such as sm_90a
  std::string affects;              // the compiler versions with the bug that it brings out
  std::vector<std::string> causes;  // of that bug, as `reduce` names them

  // A captured launch stands in for both the workload and the reference. Its case has the recorded
  // launch as the baseline's, and as the candidate's with what the flags change.
  std::shared_ptr<const Recording> recording;
  std::optional<Case> captured_case;
  std::optional<toolchain::Source> recorded_ptx;

  bool has_arguments() const { return recording || workload.launches.front().arguments; }
  bool has_reference() const { return recording || script || !expected.empty(); }
};

// For a manifest that `has_arguments`: a case for each combination of the sizes' values, the last
// size changing fastest. A grid or a block that the user did not give is left open. With a single
// launch, `manifest.geometry` overrides what the workload says.
std::vector<Case> given_cases(const Manifest& manifest, u64 seed);

// Follows a change of `workload`: checks each of its cases or, where the arguments are not all
// given, fills in `geometry` and `some_arguments`. Throws an Error with the place of a mistake.
void resolve_workload(Manifest& manifest);

// Gives the text of a file beside an embedded manifest, if there is one.
using EmbeddedText = std::function<std::optional<std::string_view>(const fs::path&)>;

// The files that it names are beside `path`: on disk, or in `embedded` where that is given.
// Throws an Error with the file and the line.
Manifest parse_manifest(std::string_view text, const fs::path& path,
                        const EmbeddedText& embedded = {});

// A .toml, .ptx, .cu, .cuh or .cubin file.
Manifest read_kernel(const fs::path& path);

// The manifests in a folder and below it, and the sources that none of them names, sorted by path.
std::vector<Manifest> read_folder(const fs::path& folder);

}  // namespace workbench::workload
