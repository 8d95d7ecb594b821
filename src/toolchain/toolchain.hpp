#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/arch.hpp"
#include "base/files.hpp"

namespace workbench::toolchain {

// What a build records of source lines. Code that is to be checked is built with none.
enum class LineInfo {
  none,
  inlined,  // inlined code has its own lines
  calls,    // inlined code has the line of the outermost call; only clang tells the two apart
};

struct Source {
  enum class Kind { ptx, cuda, cubin, other };  // the last is for a toolchain of workbench.toml

  Kind kind = Kind::ptx;
  std::string name;     // for messages: the path as the user gave it, or the catalog's
  std::string content;  // normalised text, or a cubin's bytes
  fs::path path;        // empty for what is embedded or generated
  std::vector<std::string> include_folders, defines;
  // The kernel that is wanted. It matters only to an assembler that makes a cubin for each kernel.
  std::string entry;
  LineInfo line_info = LineInfo::none;
  std::string ptx_of_cubin;  // where that is known
  bool is_cached = true;     // else its builds neither read nor write the cache
};

// Throws an Error where the file is missing, empty or of a kind that no toolchain takes.
Source read_source(const fs::path& path);

// The endings, such as ".ll", of the files that only a toolchain of workbench.toml takes.
std::vector<std::string> other_endings();

// The architecture that the source itself settles: a cubin's own, or a PTX file's a or f target.
std::optional<Arch> required_arch(const Source& source);

// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

struct Stage {
  std::string name;  // "nvcc", "opencuda", "ptxas"
  bool ok = false;
  double duration_ms = 0;
};

// What the compiler did, where it made nothing.
enum class Failure {
  none,      // it succeeded, or could not run
  rejected,  // it found an error in the source, or a feature that it lacks
  crashed,   // a signal, an internal error, or output that is no cubin of the source
  hung,
};

struct Build {
  // Empty on success, when `cubin` is valid, is for the architecture and holds a kernel. Else it
  // names the stage that failed, with the compiler's own message.
  std::string error;
  Failure failure = Failure::none;
  bool has_no_kernel = false;  // the error is only that: the source itself was accepted
  bool could_not_run = false;  // the error is the machine's, and says nothing of the source
  Bytes cubin;
  std::string ptx;                   // what the assembler was given, where there was such a stage
  std::vector<std::string> entries;  // all the source's kernels, mangled; `cubin` may hold just one
  std::vector<Stage> stages;
  double compile_ms = 0;  // as measured when it was built, if it now comes from the cache
  bool cached = false;
  // Set where the code is not wholly this toolchain's work on this source, to say why: it was
  // canned, say, or an instruction was dropped. It never counts as a win.
  std::string borrowed;
  std::string note;  // what was changed in the source so that the compiler would take it

  bool ok() const { return error.empty(); }
};

class Toolchain {
 public:
  virtual ~Toolchain() = default;

  virtual std::string name() const = 0;     // as the user wrote it: "ptxas -O0"
  virtual std::string version() const = 0;  // "13.0.88", or a commit
  virtual std::optional<Arch> only_target() const = 0;
  // Whether a cubin holds only the kernel that Source::entry names.
  virtual bool one_kernel_a_cubin() const = 0;
  // The release of CUDA whose assembler makes its cubins, such as "13.0.88"; else empty.
  virtual std::string cuda_release() const = 0;
  // Those that are set, and shape what it has built so far.
  virtual Variables variables() const = 0;
  // The commit of each part of the stack that it runs, by the part's name.
  virtual std::map<std::string, std::string> commits() const = 0;
  // A failure is a result, not an exception. A cubin passes through. Any thread may call it.
  virtual Build build(const Source& source, Arch arch, double timeout_s) const = 0;
};

// `spec` is what --toolchain takes. Throws an Error where it is unknown or not installed.
std::unique_ptr<Toolchain> make_toolchain(std::string_view spec);

// For catalog and Forge runs: "openptxas" where the stack is found, else "ptxas".
std::string default_catalog_toolchain();

}  // namespace workbench::toolchain
