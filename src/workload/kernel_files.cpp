#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "toolchain/config.hpp"
#include "workload/capture_index.hpp"
#include "workload/manifest.hpp"
#include "workload/workload_toml.hpp"

namespace workbench::workload {
namespace {

using toolchain::ending_of;

bool is_manifest(const fs::path& file) { return ending_of(file) == ".toml"; }

// Cargo.toml and pyproject.toml hold nothing but [tables], while a manifest names its source above
// them or lies beside it.
bool holds_settings(const fs::path& file) {
  if (file.filename() == "workbench.toml") return true;
  // Beside a source of its name it is meant as a manifest, and its mistakes must be reported.
  for (const char* extension : source_extensions)
    if (fs::exists(fs::path(file).replace_extension(extension))) return false;
  const Toml root = parse_toml(read_text(file), file.string());
  const auto is_ours = [](const Toml& value) {
    return std::ranges::count(manifest_keys(), value.key) > 0;
  };
  // Only our own tables: a manifest that lacks its source, or has it below a table's header.
  if (std::ranges::all_of(root.children, is_ours)) return false;
  return std::ranges::all_of(root.children, [](const Toml& value) {
    const Toml& first =
        value.kind == Toml::Kind::array && !value.children.empty() ? value.children.front() : value;
    return first.kind == Toml::Kind::table;
  });
}

// Hidden files and folders belong to other programs, and a .cuh file is a header. What a capture
// stores belongs to its manifests.
std::vector<fs::path> kernel_files(const fs::path& folder) {
  std::vector<std::string> endings = toolchain::other_endings();
  endings.insert(endings.end(), {".ptx", ".cu", ".cubin"});
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string extension = ending_of(entry->path());
    const std::string name = entry->path().filename();
    const bool is_captured =
        (name == "code" || name == "data") && is_capture(entry->path().parent_path());
    if (name.starts_with('.') || is_captured)
      entry.disable_recursion_pending();
    else if (std::ranges::count(endings, extension) > 0 ||
             (extension == ".toml" && !holds_settings(entry->path())))
      files.push_back(entry->path());
  }
  if (error)
    throw Error(folder.string(), "cannot list it: " + error.message(), "check its permissions");
  std::ranges::sort(files);
  return files;
}

}  // namespace

Manifest read_kernel(const fs::path& path) {
  if (is_manifest(path)) return parse_manifest(read_text(path), path);
  return {.name = path.stem().string(),
          .place = "--arg",
          .source = toolchain::read_source(path),
          .is_bare_file = true};
}

std::vector<Manifest> read_folder(const fs::path& folder) {
  const auto files = kernel_files(folder);
  std::vector<Manifest> manifests;
  std::vector<fs::path> named;
  std::set<fs::path> lacking_index;
  for (const auto& file : files) {
    if (!is_manifest(file)) continue;
    const Manifest& manifest = manifests.emplace_back(read_kernel(file));
    named.push_back(fs::weakly_canonical(manifest.source.path));
    if (manifest.baseline_source)
      named.push_back(fs::weakly_canonical(manifest.baseline_source->path));
    if (const auto& recording = manifest.recording) {
      named.push_back(fs::weakly_canonical(recording->folder / recording->ptx));
      if (!is_capture(recording->folder)) lacking_index.insert(recording->folder);
    }
  }
  for (const fs::path& each : lacking_index)
    warn((each / "capture.json").string() + " is missing, so launches may be missing too");
  for (const auto& file : files)
    if (!is_manifest(file) && std::ranges::count(named, fs::weakly_canonical(file)) == 0)
      manifests.push_back(read_kernel(file));
  if (is_capture(folder))
    for (const auto& kept : read_capture_index(folder).launches)
      if (std::error_code ignored; !fs::exists(folder / kept.manifest, ignored))
        warn((folder / kept.manifest).string() + " is missing, so that launch is not checked");
  if (manifests.empty())
    throw Error(folder.string(), "no kernel in this folder",
                "a suite is a folder of .toml, .ptx, .cu or .cubin files");
  return manifests;
}

}  // namespace workbench::workload
