#include "toolchain/scratch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/config.hpp"
#include "toolchain/headers.hpp"

namespace workbench::toolchain {
namespace {

constexpr std::string_view source_link = "beside";
std::string include_link(std::size_t index) { return fmt::format("include{}", index); }

// Some file systems report no size at all.
bool has_less_room_than(std::uintmax_t bytes, const fs::path& folder) {
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  return space.capacity > 0 && space.available < bytes;
}

bool is_out_of_room(const fs::path& folder, const ProcessResult& process) {
  // Some of NVIDIA's programs cut their output short, and say nothing.
  if (process.ok()) return has_less_room_than(1, folder);
  return contains(process.err, "No space left on device") ||
         contains(process.err, "Disk quota exceeded") || is_nearly_full(folder);
}

}  // namespace

bool is_nearly_full(const fs::path& folder) { return has_less_room_than(4 << 20, folder); }

std::string with_defines(const Source& source) {
  std::string text;
  for (const std::string_view define : source.defines) {
    const auto equals = define.find('=');
    text += fmt::format("#define {} {}\n", define.substr(0, equals),
                        equals == std::string_view::npos ? "1" : define.substr(equals + 1));
    // The compilers declare assert before they read the source.
    if (define.substr(0, equals) == "NDEBUG")
      text += "#undef assert\n#define assert(...) ((void)0)\n";
  }
  return fmt::format("{}#line 1 \"{}\"\n{}\n", text, line_directive_name(source), source.content);
}

std::string line_directive_name(const Source& source) {
  std::string name = source.name;
  std::ranges::replace_if(
      name, [](char letter) { return letter == '"' || letter == '\\' || letter == '\n'; }, '_');
  return name;
}

std::optional<fs::path> behind_scratch_link(const Source& source, const fs::path& path) {
  std::optional<fs::path> real;
  bool after_scratch = false;
  for (const fs::path& part : path) {
    if (real) *real /= part;
    if (after_scratch && part == source_link) real = source.path.parent_path();
    for (std::size_t index = 0; after_scratch && index < source.include_folders.size(); ++index)
      if (part == include_link(index)) real = source.include_folders[index];
    after_scratch = !real && part.native().starts_with("workbench-");
  }
  return real;
}

Scratch::Scratch(const Source& source) {
  if (source.kind == Source::Kind::ptx) {
    input_ = folder_ / "kernel.ptx";
    write_file(input_, source.content);
  } else {
    // Deep down, so that `#include "../../x.h"` cannot find a stranger's file beside the folder.
    const bool is_cuda = source.kind == Source::Kind::cuda;
    input_ = folder_ / ("copy/of/the/source/kernel" + (is_cuda ? ".cu" : ending_of(source.path)));
    write_file(input_, is_cuda ? with_defines(source) : source.content);
    if (!source.path.empty()) source_folder_ = link_to(source.path.parent_path(), source_link);
    for (const auto& folder : source.include_folders)
      include_flags_.push_back("-I" + link_to(folder, include_link(include_flags_.size())));
  }
  real_names_.emplace_back(input_, source.name);
}

std::string Scratch::link_to(const fs::path& target, std::string_view name) {
  const fs::path link = folder_ / name;
  std::error_code error;
  fs::create_directory_symlink(fs::absolute(target / "."), link, error);
  if (error)
    throw Error(link.string(), "cannot make a link: " + error.message(),
                "set TMPDIR to a folder that can hold links");
  real_names_.emplace_back(link / "", target / "");
  return link;
}

Product Scratch::run(std::string_view stage, bool makes_cubin, Command command) const {
  // A compiler that is killed leaves its own temporary files behind.
  command.environment.push_back("TMPDIR=" + folder().string());
  ProcessResult process = run_process(command);
  if (is_out_of_room(folder(), process))
    throw Error(folder().parent_path().string(), "there is no room for the compiler's files",
                "free some space there, or set TMPDIR to another folder");
  if (!process.ok()) {
    Product failure = failure_of(stage, process);
    for (const auto& [ours, real] : real_names_) replace_all(failure.error, ours, real);
    return failure;
  }
  Product product{.stage = std::string(stage), .duration_ms = process.elapsed_s * 1000};
  (makes_cubin ? product.cubin : product.ptx) = read_output(output());
  product.headers = headers_read();
  return product;
}

std::optional<Words> Scratch::headers_read() const {
  const auto files = parse_dependency_rule(read_output(dependency_file()));
  if (!files || std::ranges::count(*files, input_.string()) == 0) return std::nullopt;
  Words headers;
  for (std::string file : *files) {
    for (const auto& [ours, real] : real_names_)
      if (ours.ends_with('/') && file.starts_with(ours)) file.replace(0, ours.size(), real);
    if (!file.starts_with((folder() / "").string())) headers.push_back(file);
  }
  return headers;
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
}

std::string read_output(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? std::string(text_of(read_file(path))) : "";
}

}  // namespace workbench::toolchain
