#include "cli/replay_options.hpp"

#include <algorithm>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/catalog.hpp"

namespace workbench::cli {
namespace {

// By its looks, so that a damaged one or one of a newer schema counts too.
bool is_artifact(const fs::path& path) {
  if (!fs::is_regular_file(path)) return false;
  const std::string text = normalize_text(read_file(path));
  const auto is_named = [&](std::string_view schema) {
    return contains(text, schema.substr(0, schema.find('/') + 1));
  };
  return trim(text).starts_with('{') &&
         (is_named(artifact::suite_schema) || is_named(artifact::kernel_schema) ||
          is_named(artifact::forge_schema));
}

}  // namespace

void add_selection(CommandLine& line, artifact::Selection& selection) {
  line.option("--results-dir", "DIR", selection.folder, "Where runs are kept. Default: results");
  line.option("--suite", "NAME", selection.suite,
              "A suite, a folder, or a kernel that was run alone. Default: all, or what there is");
}

void add_filters(CommandLine& line, artifact::Filter& filter) {
  line.option("--producer", "NAME", filter.producer, "Only runs by workbench, or forge-workbench");
  line.option("--toolchain", "TEXT", filter.toolchain,
              "Only runs whose toolchain, with its version, starts with this");
  line.option("--arch", "sm_NN", filter.arch, "Only runs for this architecture");
  line.option("--device", "TEXT", filter.device,
              "Only runs on gpu, emu or none, or on a GPU with this in its name");
  line.option("--source", "HASH", filter.source, "Only runs of a source whose hash starts so");
}

void add_limit(CommandLine& line, std::optional<s64>& limit) {
  line.option("--limit", "N", limit, "The latest N runs. Default: all");
}

artifact::RunFiles find_latest_runs(const CommandLine& line, const artifact::Selection& selection,
                                    std::optional<s64> limit) {
  if (limit && *limit < 1) line.fail("--limit must be >= 1");
  artifact::RunFiles stored = find_runs(selection);
  warn_of_strays(stored);
  if (limit) keep_latest(stored, *limit);
  return stored;
}

artifact::Artifact open_run(const artifact::Selection& selection, const std::string& file) {
  if (file.empty()) return latest_run(selection);
  return artifact::read_kernel(file, selection.kernel);
}

void retry_with_alias(std::string& kernel, const std::function<void()>& body) {
  try {
    body();
  } catch (const Error&) {
    if (kernel.empty()) throw;
    const auto& catalog = workload::catalog();
    const auto aliased = std::ranges::find_if(catalog, [&](const workload::Manifest& manifest) {
      return std::ranges::count(manifest.aliases, kernel) > 0;
    });
    if (aliased == catalog.end()) throw;
    kernel = aliased->name;
    body();
  }
}

void write_output(const fs::path& path, std::string_view content) {
  if (is_artifact(path))
    throw Error(path.string(), "this is a stored run, and would be lost", "name another file");
  write_file(path, content);
}

}  // namespace workbench::cli
