#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/cubin.hpp"
#include "ptx/text.hpp"
#include "toolchain/config.hpp"

namespace workbench::toolchain {
namespace {

Source::Kind kind_of(const fs::path& path) {
  const std::string extension = ending_of(path);
  if (extension == ".ptx") return Source::Kind::ptx;
  if (extension == ".cu" || extension == ".cuh") return Source::Kind::cuda;
  if (extension == ".cubin") return Source::Kind::cubin;
  if (std::ranges::count(other_endings(), extension) > 0) return Source::Kind::other;
  throw Error(path.string(), "this is not a .ptx, .cu, .cuh or .cubin file",
              extension == ".fg" ? "`workbench forge run FILE` takes Forge source"
                                 : "give the file the ending that says what it holds, or name its "
                                   "ending as a toolchain's `input` in workbench.toml");
}

// A file of another kind may be binary, as LLVM's bitcode is. UTF-16 has zeros too, but also a
// mark.
bool is_text(Source::Kind kind, std::string_view raw) {
  if (kind != Source::Kind::other) return kind != Source::Kind::cubin;
  return raw.find('\0') == raw.npos || raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff");
}

}  // namespace

Source read_source(const fs::path& path) {
  const Bytes raw = read_file(path);
  Source source{.kind = kind_of(path), .name = path.string(), .path = path};
  source.content =
      is_text(source.kind, text_of(raw)) ? normalize_text(raw) : std::string(text_of(raw));
  if (trim(source.content).empty())
    throw Error(source.name, "the file is empty", "check the command that wrote it");
  if (source.kind == Source::Kind::cubin) cubin::parse_cubin({source.name, raw});
  return source;
}

std::vector<std::string> other_endings() {
  Words endings;
  for (const CustomToolchain& custom : load_config().toolchains)
    if (custom.takes_other_kind()) endings.push_back(custom.input);
  return endings;
}

std::optional<Arch> required_arch(const Source& source) {
  if (source.kind == Source::Kind::cubin)
    return cubin::parse_cubin({source.name, bytes_of(source.content)}).arch;
  if (source.kind == Source::Kind::ptx)
    if (const auto target = ptx::target_of(source.content); target && target->suffix != 0)
      return target;
  return std::nullopt;
}

}  // namespace workbench::toolchain
