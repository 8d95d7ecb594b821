#include "cli/kernel_flags.hpp"

#include "base/error.hpp"
#include "workload/captured_overrides.hpp"
#include "workload/catalog.hpp"

namespace workbench::cli {
namespace {

using workload::Manifest;

void refuse_catalog_name(const std::string& path) {
  if (std::error_code ignored; fs::exists(path, ignored)) return;
  for (const auto& manifest : workload::catalog())
    if (manifest.name == path)
      throw Error(path, "there is no such file", "for the catalog's kernel, give --kernel " + path);
}

}  // namespace

void KernelFlags::declare(CommandLine& line) {
  line.option("FILE", "PATH", paths,
              "A .ptx, .cu, .cuh, .cubin or .toml file, or a folder of them");
  line.option("--kernel", "NAME", kernel, "A kernel of the catalog; see `workbench list`");
  line.option("--suite", "NAME", suite, "A suite of the catalog, such as all");
  line.option("--call", "FILE", captured_call,
              "A captured launch: its call is used, and its kernel is the baseline");
  call.declare(line);
  line.option("-I,--include", "DIR", include_folders, "Where a .cu file's headers are");
  line.option("-D,--define", "NAME[=VALUE]", defines, "A macro for a .cu file");
}

void KernelFlags::apply_to(toolchain::Source& source) const {
  source.include_folders.insert(source.include_folders.end(), include_folders.begin(),
                                include_folders.end());
  source.defines.insert(source.defines.end(), defines.begin(), defines.end());
}

std::vector<Manifest> KernelFlags::manifests(const CommandLine& line) const {
  if (int{!paths.empty()} + int{!kernel.empty()} + int{!suite.empty()} != 1)
    line.fail("say what to run with exactly one of: files or a folder, --kernel, --suite");
  std::vector<Manifest> found;
  if (!kernel.empty()) found = {workload::catalog_kernel(kernel)};
  if (!suite.empty()) found = workload::catalog_suite(suite);
  for (const auto& path : paths) {
    refuse_catalog_name(path);
    if (!fs::is_directory(path))
      found.push_back(workload::read_kernel(path));
    else
      for (auto& manifest : workload::read_folder(path)) found.push_back(std::move(manifest));
  }
  if (found.size() > 1 && !call.given.entry.empty())
    line.fail("--entry is for one file, not a suite");
  if (!captured_call.empty()) {
    if (found.size() > 1) line.fail("--call is for one file, not a suite");
    take_captured_call(found[0], captured_call);
  }
  for (auto& manifest : found) apply_to(manifest.source);
  return found;
}

std::string KernelFlags::suite_name(std::size_t kernels) const {
  if (paths.empty()) return suite;
  if (paths.size() > 1) return "files";
  if (fs::is_directory(paths[0])) return fs::canonical(paths[0]).filename().string();
  return kernels > 1 ? fs::path(paths[0]).stem().string() : "";
}

}  // namespace workbench::cli
