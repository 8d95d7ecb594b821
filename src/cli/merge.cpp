#include "artifact/write.hpp"
#include "cli/hunt.hpp"
#include "cli/run_flags.hpp"
#include "cli/shard_flags.hpp"
#include "hunt/findings.hpp"
#include "report/run_summary.hpp"
#include "suite/shards.hpp"

namespace workbench::cli {
namespace {

int merge_runs(const std::vector<fs::path>& paths, const std::string& results_folder,
               Format format) {
  std::vector<artifact::ShardRun> shards = artifact::read_shards(paths);
  const RunFlags flags{.results_folder = results_folder, .strict = shards[0].strict};
  suite::Result result = suite::merge_shards(std::move(shards));
  result.run.command = without_flags(result.run.command, {"--shard", "--results-dir"});
  artifact::check_results_folder(results_folder);
  return publish_run(result, flags, format, report::print_run);
}

}  // namespace

int merge_command(CommandLine& line) {
  std::vector<std::string> paths;
  std::optional<std::string> out;
  line.option("SHARD", "PATH", paths, "What the shards wrote: files, or the folders that hold them")
      .required();
  line.option("-o,--out,--results-dir", "DIR", out,
              "Where the result goes. Default: results, or findings for a hunt");
  line.examples(
      "Examples:\n"
      "  workbench run --suite all --shard 1/2 --results-dir a\n"
      "  workbench run --suite all --shard 2/2 --results-dir b\n"
      "  workbench merge a b");
  const Format format = line.parse();
  if (const std::vector<fs::path> hunts = hunt::find_hunts(paths); !hunts.empty()) {
    const fs::path folder = out.value_or("findings");
    return publish_hunt(hunt::merge_hunts(hunts, folder), folder, format);
  }
  return merge_runs({paths.begin(), paths.end()}, out.value_or("results"), format);
}

}  // namespace workbench::cli
