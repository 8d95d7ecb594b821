#include "report/forge.hpp"

#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"
#include "cli/run_flags.hpp"
#include "forge/forge.hpp"
#include "report/run_summary.hpp"
#include "workload/forge_targets.hpp"

namespace workbench::cli {

int forge_list_command(CommandLine& line) {
  const Format format = line.parse();
  const auto targets = workload::forge_targets();
  if (format == Format::table) {
    report::print_forge_targets(targets);
    return exit_ok;
  }
  Json items = Json::array();
  for (const auto& target : targets)
    items.push(Json::object({{"target", target.name},
                             {"description", target.description},
                             {"source", target.source.name},
                             {"entry", target.entry}}));
  print_json(Json::object({{"targets", items}}));
  return exit_ok;
}

int forge_run_command(CommandLine& line) {
  std::string name, path;
  CallFlags call;
  RunFlags flags;
  line.option("FILE", "PATH", path, "A .fg file, or a manifest whose source is one");
  line.option("--target", "NAME", name, "A target of `workbench forge list`, or such a file");
  call.declare(line);
  flags.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench forge run --target reduce_step --compare ptxas\n"
      "  workbench forge run mine.fg --toolchain ptxas --compare 'ptxas -O0'");
  const Format format = line.parse();
  if (name.empty() == path.empty()) line.fail("say what to run with one of: --target, a file");

  workload::Manifest target = workload::find_forge_target(name.empty() ? path : name);
  call.apply_to(target, line);
  const suite::Settings settings =
      flags.settings(line, flags.toolchain.empty() ? toolchain::default_catalog_toolchain() : "");
  artifact::check_results_folder(flags.results_folder);

  const DeferInterrupts until_saved;
  auto [result, trail] = forge::run_forge_target(std::move(target), settings);
  if (result.run.records.empty()) throw Interrupted{};
  result.run.command = line.invocation();
  if (format == Format::table) {
    report::print_forge_stages(trail);
    report::print_run(result.run);
  }
  const auto saved = artifact::save_forge_run(flags.results_folder, result.run, trail);
  if (format == Format::json)
    print_json(saved.document);
  else
    say("artifact: {}\n", saved.path.string());
  return exit_code_of(result, flags.strict);
}

}  // namespace workbench::cli
