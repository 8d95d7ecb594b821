#include "toolchain/line_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/scratch.hpp"

namespace workbench::toolchain {
namespace {

constexpr u64 most_file_bytes = 64 << 20;
constexpr std::size_t most_columns = 400;

// The file may have been compiled on another machine, so its path must tell.
bool is_system_file(const fs::path& path) {
  for (const char* mark :
       {"/bin/../include/", "/bin/..//include/", "-linux/include/", "/usr/include/", "/lib/clang/",
        "/lib/gcc/", "-packages/nvidia/", "/triton/language/", "__nv_nvrtc_builtin_header"})
    if (contains(path.native(), mark)) return true;
  return std::ranges::any_of(cuda_roots(), [&](const fs::path& root) {
    return path.lexically_normal().native().starts_with(
        (root / "include" / "").lexically_normal().native());
  });
}

// Compilers put the current folder before a relative name.
bool is_path_of(const fs::path& compiled, const fs::path& given) {
  std::string tail = given.lexically_normal();
  while (tail.starts_with("../")) tail.erase(0, 3);
  const std::string whole = compiled.lexically_normal();
  return whole == tail || whole.ends_with("/" + tail);
}

// Without the current folder, where it lies in that.
std::string as_typed(const fs::path& path) {
  const std::string whole = path.lexically_normal(), here = fs::current_path() / "";
  return here != "/" && whole.starts_with(here) ? whole.substr(here.size()) : whole;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : split_lines(text))
    lines.push_back(fmt::format("{:.{}}", trim(line), most_columns));
  return lines;
}

// The name comes from a compiled file, so it may be anything: a pipe, or a huge file.
std::vector<std::string> read_lines(const fs::path& path, u64 compiled_size) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return {};
  const u64 size = fs::file_size(path, error);
  if (size > most_file_bytes || (compiled_size != 0 && size != compiled_size)) return {};
  try {
    return lines_of(read_text(path));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Line LineFiles::own_line(u32 number) {
  if (!own_) own_ = {source_.name, lines_of(source_.content)};
  return line_of(*own_, number);
}

std::optional<Line> LineFiles::line_in(const fs::path& compiled, u32 number, u64 size) {
  if (number == 0) return std::nullopt;
  if (source_.kind == Source::Kind::cuda && !behind_scratch_link(source_, compiled) &&
      is_path_of(compiled, line_directive_name(source_)))
    return own_line(number);
  const auto [known, is_new] = files_.try_emplace(compiled);
  auto& file = known->second;
  if (is_new) file = find(compiled, size);
  return file ? std::optional(line_of(*file, number)) : std::nullopt;
}

std::optional<LineFiles::File> LineFiles::find(const fs::path& compiled, u64 size) const {
  fs::path path = behind_scratch_link(source_, compiled).value_or(compiled);
  if (is_system_file(path)) return std::nullopt;
  std::error_code ignored;
  if (source_.kind == Source::Kind::cuda) {
    // What is not on disk is a header that the compiler holds in memory.
    if (!fs::exists(path, ignored)) return std::nullopt;
    size = 0;  // the build's key covers the headers
  } else if (const fs::path beside = source_.path.parent_path() / path.filename();
             !fs::exists(path, ignored) && fs::exists(beside, ignored)) {
    path = beside;  // compiled elsewhere, and copied here with its source
  }
  return File{as_typed(path), read_lines(path, size)};
}

Line LineFiles::line_of(const File& file, u32 number) {
  return {file.name, number, number - 1 < file.lines.size() ? file.lines[number - 1] : ""};
}

}  // namespace workbench::toolchain
