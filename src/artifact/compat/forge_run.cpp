#include "artifact/compat/forge_run.hpp"

#include <algorithm>

#include "artifact/write.hpp"
#include "base/text.hpp"

namespace workbench::artifact {
namespace {

std::vector<std::string> tail_of(std::string_view output) {
  constexpr std::size_t kept_lines = 12;
  if (trim(output).empty()) return {};
  const auto lines = split_lines(trim(output));
  return {lines.end() - std::min(kept_lines, lines.size()), lines.end()};
}

Json stages_json(const ForgeTrail& trail) {
  Json stages = Json::array();
  for (const auto& stage : trail.stages) {
    Json json = Json::object({{"name", stage.name},
                              {"status", stage.status},
                              {"duration_ms", stage.duration_ms},
                              {"cached", stage.cached}});
    if (!stage.error.empty()) json.set("error", stage.error);
    if (stages.items().empty())
      json.set("exit_code", trail.exit_code)
          .set("stdout_tail", tail_of(trail.out))
          .set("stderr_tail", tail_of(trail.err));
    stages.push(std::move(json));
  }
  return stages;
}

// Forge's own files were in a temporary folder, so only our copy of the PTX has a path.
Json files_json(const Run& run, const Json& saved_ptx) {
  const auto size_of = [&](const std::optional<Side>& side) {
    return side && run.records.size() == 1 ? Json(side->cubin_bytes) : Json();
  };
  return Json::object({{"forge_cu_path", nullptr},
                       {"forge_ptx_source", nullptr},
                       {"forge_ptx_cached", saved_ptx},
                       {"ours_cubin_size", size_of(run.records.front().candidate)},
                       {"ptxas_cubin_size", size_of(run.records.front().baseline)}});
}

}  // namespace

SavedForgeRun save_forge_run(const fs::path& folder, const Run& run, const ForgeTrail& trail) {
  Json document = to_json(run);
  const bool is_single = run.suite.empty();
  if (is_single) document.set("schema", forge_schema).set("ptx_source", "forge");
  document.set("source_mode", "forge").set("target", trail.target);
  document.set("source",
               Json::object({{"fg_path", trail.fg_path},
                             {"kernel_symbol", is_single ? run.records.front().entry : ""},
                             {"language", "forge"}}));
  document.set("stages", stages_json(trail)).set("artifacts", files_json(run, nullptr));
  const fs::path path = save_artifact(folder, document);
  if (trail.ptx.empty()) return {path, document};

  // The name is not known until it has been claimed.
  const fs::path ptx_path = fs::path(path).replace_extension(".ptx");
  write_file(ptx_path, trail.ptx);
  document.set("artifacts", files_json(run, ptx_path.string()));
  write_file(path, document.dump());
  return {path, document};
}

}  // namespace workbench::artifact
