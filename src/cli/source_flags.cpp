#include "cli/source_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "toolchain/config.hpp"
#include "workload/capture_index.hpp"
#include "workload/catalog.hpp"

namespace workbench::cli {

bool is_source(const std::string& path) {
  const std::string ending = toolchain::ending_of(path);
  if (ending == ".ptx" || ending == ".cu" || ending == ".cuh" || ending == ".toml") return true;
  try {
    return std::ranges::count(toolchain::other_endings(), ending) > 0;
  } catch (const Error&) {
    return false;  // A mistake in workbench.toml must not keep a binary from being read.
  }
}

void SourceFlags::declare(CommandLine& line) {
  line.option("--toolchain", "T", toolchain_, "Builds a source or a catalog kernel");
  line.option("-I,--include", "DIR", include_folders_, "Where a .cu file's headers are");
  line.option("-D,--define", "NAME[=VALUE]", defines_, "A macro for a .cu file");
}

void SourceFlags::settle(const CommandLine& line, std::vector<std::string>& files,
                         std::vector<std::string>& kernels) {
  has_no_file_ = files.empty();
  if (has_no_file_) files.swap(kernels);
  if (files.empty()) line.fail("name a binary, a source, or a kernel of the catalog");
  if ((toolchain_ || !include_folders_.empty() || !defines_.empty()) &&
      std::ranges::none_of(files, [&](const std::string& file) { return builds(file); }))
    line.fail("--toolchain, -I and -D are for building a source, and none is named");
}

// A file of that name comes first.
bool SourceFlags::names_catalog(const std::string& file) const {
  if (has_no_file_) return true;
  std::error_code ignored;
  const bool is_folder = fs::is_directory(file, ignored);
  if (file.find_first_of("./") != file.npos ||
      (is_folder ? workload::is_capture(file) : fs::exists(file, ignored)))
    return false;
  std::vector<std::string> names;
  for (const workload::Manifest& manifest : workload::catalog()) {
    names.push_back(manifest.name);
    std::ranges::copy(manifest.aliases, std::back_inserter(names));
  }
  if (std::ranges::count(names, file) > 0) return true;
  if (is_folder) return false;
  throw Error(file, "there is no such file or catalog kernel",
              did_you_mean(file, names) + "`workbench list` shows the catalog");
}

bool SourceFlags::builds(const std::string& file) const {
  return names_catalog(file) ||
         (is_source(file) && (toolchain_ || workload::captured_kernels(file).empty()));
}

sass::Binary SourceFlags::build(const std::string& file, std::optional<Arch> arch) {
  const bool is_of_catalog = names_catalog(file);
  const workload::Manifest manifest =
      is_of_catalog ? workload::catalog_kernel(file) : workload::read_kernel(file);
  const std::string chain = toolchain_      ? *toolchain_
                            : is_of_catalog ? toolchain::default_catalog_toolchain()
                                            : "ptxas";
  toolchain::Source source = suite::source_to_build(manifest, true);
  if (manifest.workload.launches.size() <= 1) source.entry = manifest.entry;
  std::ranges::copy(include_folders_, std::back_inserter(source.include_folders));
  std::ranges::copy(defines_, std::back_inserter(source.defines));

  const suite::BuiltSide& side = built_.emplace_back(suite::build_alone(
      {std::move(source), chain}, {arch ? arch : manifest.only_arch, manifest.min_sm}));
  if (!side.error.empty())
    throw Error(file, fmt::format("the build with {} failed: {}", side.title, side.error),
                "mend the source, or choose another --toolchain or --arch");
  if (!side.borrowed.empty()) warn(fmt::format("{}: {}", file, side.borrowed));

  sass::Binary binary = suite::as_binary(side);
  binary.name = file;
  const std::string stem = fs::path(file).stem();
  std::size_t number = 0;
  for (cubin::Image& image : binary.cubins) {
    image.number = ++number;
    image.name = binary.is_lone_cubin ? stem + ".cubin" : fmt::format("{}.{}.cubin", stem, number);
    image.place = fmt::format("{}, built by {}", file, side.title);
  }
  return binary;
}

}  // namespace workbench::cli
