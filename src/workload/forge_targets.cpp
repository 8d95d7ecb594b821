#include "workload/forge_targets.hpp"

#include <fmt/core.h>
#include <strings.h>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/stack.hpp"

namespace workbench::workload {

std::span<const EmbeddedFile> forge_target_files();

namespace {

Manifest read_users_manifest(const fs::path& path) {
  std::string text;
  Manifest manifest = parse_manifest(read_text(path), path, [&](const fs::path& file) {
    std::error_code ignored;
    return fs::exists(file, ignored) ? std::optional<std::string_view>(text = read_text(file))
                                     : std::nullopt;
  });
  if (!manifest.source.name.ends_with(".fg"))
    throw Error(path.string(),
                fmt::format("its source, {}, is not a .fg file", manifest.source.name),
                "add a line such as source = \"kernel.fg\", or use `workbench run`");
  return manifest;
}

}  // namespace

std::vector<Manifest> forge_targets() {
  std::vector<Manifest> targets;
  for (const auto& file : forge_target_files())
    targets.push_back(parse_manifest(file.text, file.name, [](const fs::path&) { return ""; }));
  return targets;
}

Manifest find_forge_target(const std::string& name) {
  const fs::path path = name;
  if (path.extension() == ".toml") return read_users_manifest(path);
  if (strcasecmp(path.extension().c_str(), ".fg") == 0)
    return {.name = path.stem().string(), .place = "--arg", .source = {.name = name}};

  std::vector<std::string> names;
  for (auto& target : forge_targets()) {
    names.push_back(target.name);
    if (target.name != name) continue;
    target.source.name = toolchain::require_checkout(toolchain::forge_part) / target.source.name;
    return std::move(target);
  }
  throw Error(
      "workbench forge run", fmt::format("unknown forge target '{}'", name),
      did_you_mean(name, names) + "`workbench forge list` shows them; a .fg file works too");
}

}  // namespace workbench::workload
