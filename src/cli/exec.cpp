#include "artifact/write.hpp"
#include "base/terminal.hpp"
#include "cli/program_flags.hpp"
#include "report/program.hpp"

namespace workbench::cli {

int exec_command(CommandLine& line) {
  ProgramFlags flags;
  std::string results_folder = "results";
  flags.declare(line);
  line.option("--results-dir", "DIR", results_folder, "Where the artifact goes. Default: results");
  line.examples(
      "Examples:\n"
      "  workbench exec prog.cu -- 1000\n"
      "  workbench exec -- ctest --test-dir build");
  const Format format = line.parse();
  const exec::Target target = flags.target(line);
  const exec::Settings settings = flags.settings(line);
  artifact::check_results_folder(results_folder);

  const DeferInterrupts until_saved;
  exec::Outcome outcome = exec::run_program(target, settings, nullptr);
  leave_output_to_program();
  outcome.run.command = line.invocation();
  const Json document = artifact::to_json(outcome.run);
  if (format == Format::json)
    print_json(document);
  else
    report::print_program_run(outcome.run);
  if (!outcome.run.records.empty()) {
    const fs::path saved = artifact::save_artifact(results_folder, document);
    if (format == Format::table) say("artifact: {}\n", saved.string());
  }
  if (outcome.run.records.empty() && format == Format::table)
    say("error: nothing was checked, as {} launched no kernel\n", target.name());
  return exit_code_of(outcome);
}

}  // namespace workbench::cli
