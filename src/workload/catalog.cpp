#include "workload/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::workload {

std::span<const EmbeddedFile> catalog_files();

namespace {

constexpr std::string_view root = "kernels/";

std::optional<std::string_view> embedded_text(const fs::path& path) {
  const std::string name = path.lexically_normal().string().substr(root.size());
  const auto file = std::ranges::find(catalog_files(), name, &EmbeddedFile::name);
  return file == catalog_files().end() ? std::nullopt : std::optional(file->text);
}

Manifest load_manifest(const EmbeddedFile& file) {
  Manifest manifest = parse_manifest(file.text, fs::path(root) / file.name, embedded_text);
  const std::string family(file.name.substr(0, file.name.find('/')));
  if (std::ranges::count(manifest.suites, family) == 0)
    manifest.suites.insert(manifest.suites.begin(), family);
  if (family != "known-bugs") manifest.suites.emplace_back("all");
  return manifest;
}

}  // namespace

const std::vector<Manifest>& catalog() {
  static const std::vector<Manifest> manifests = [] {
    std::vector<Manifest> loaded;
    for (const auto& file : catalog_files())
      if (file.name.ends_with(".toml")) loaded.push_back(load_manifest(file));
    return loaded;
  }();
  return manifests;
}

std::vector<Suite> catalog_suites() {
  std::map<std::string, std::vector<std::string>> members;
  for (const auto& manifest : catalog())
    for (const auto& suite : manifest.suites) members[suite].push_back(manifest.name);
  std::vector<Suite> suites;
  for (auto& [name, kernels] : members)
    suites.insert(name == "all" ? suites.begin() : suites.end(), {name, std::move(kernels)});
  return suites;
}

Manifest catalog_kernel(std::string_view name) {
  const std::string ending = fmt::format("/{}.toml", name);
  for (const auto& file : catalog_files())
    if (file.name.ends_with(ending)) return load_manifest(file);

  std::vector<std::string> names;
  for (const auto& manifest : catalog()) {
    if (std::ranges::count(manifest.aliases, name) > 0) return manifest;
    names.push_back(manifest.name);
    names.insert(names.end(), manifest.aliases.begin(), manifest.aliases.end());
  }
  throw Error("--kernel", fmt::format("unknown kernel '{}'", name),
              did_you_mean(name, names) + "`workbench list` shows them all");
}

std::vector<Manifest> catalog_suite(std::string_view name) {
  std::vector<Manifest> members;
  for (const auto& manifest : catalog())
    if (std::ranges::count(manifest.suites, name) > 0) members.push_back(manifest);
  if (!members.empty()) return members;

  std::vector<std::string> names;
  for (const auto& suite : catalog_suites()) names.push_back(suite.name);
  throw Error("--suite", fmt::format("unknown suite '{}'", name),
              did_you_mean(name, names) + "`workbench list` shows them all");
}

std::vector<EmbeddedFile> catalog_files_of(const Manifest& manifest) {
  if (!manifest.source.path.empty()) return {};
  const fs::path stem = fs::path(manifest.source.name).replace_extension();
  std::vector<EmbeddedFile> files;
  for (const auto& file : catalog_files())
    if ((fs::path(root) / file.name).replace_extension() == stem) files.push_back(file);
  return files;
}

}  // namespace workbench::workload
