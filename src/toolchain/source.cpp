#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/cubin.hpp"
#include "ptx/text.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::toolchain {
namespace {

Source::Kind kind_of(const fs::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (extension == ".ptx") return Source::Kind::ptx;
  if (extension == ".cu" || extension == ".cuh") return Source::Kind::cuda;
  if (extension == ".cubin") return Source::Kind::cubin;
  throw Error(path.string(), "this is not a .ptx, .cu, .cuh or .cubin file",
              extension == ".fg" ? "`workbench forge run FILE` takes Forge source"
                                 : "give the file the ending that says what it holds");
}

}  // namespace

Source read_source(const fs::path& path) {
  const Bytes raw = read_file(path);
  Source source{.kind = kind_of(path), .name = path.string(), .path = path};
  const bool is_text = source.kind != Source::Kind::cubin;
  source.content = is_text ? normalize_text(raw) : std::string(text_of(raw));
  if (trim(source.content).empty())
    throw Error(source.name, "the file is empty", "check the command that wrote it");
  if (!is_text) cubin::parse_cubin({source.name, raw});
  return source;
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
