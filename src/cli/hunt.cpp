#include "cli/hunt.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"
#include "cli/run_flags.hpp"
#include "cli/shard_flags.hpp"
#include "hunt/findings.hpp"
#include "hunt/hunt.hpp"
#include "report/hunt.hpp"

namespace workbench::cli {
namespace {

// A log gets a line a minute.
hunt::Journal hunt_with_progress(hunt::Request request) {
  const StatusLine status;
  request.settings.on_progress = [&](std::string_view text) { status.show(text); };
  request.on_round = [&, logged_s = now_s()](const hunt::Journal& journal) mutable {
    const std::string text = report::progress_of(journal);
    status.show(text);
    if (is_terminal(stderr) || now_s() - logged_s < 60) return;
    say(stderr, "{}\n", text);
    logged_s = now_s();
  };
  const DeferInterrupts until_saved;
  return run_hunt(request);
}

}  // namespace

int publish_hunt(const hunt::Journal& journal, const fs::path& folder, Format format) {
  format == Format::json ? print_json(summary_of(journal)) : report::print_hunt(journal, folder);
  if (std::ranges::any_of(journal.findings, &hunt::Finding::is_reproduced)) return exit_failed;
  const bool is_idle_shard = journal.shard.count > 1 && journal.tally.programs == 0;
  if (journal.findings.empty() && (journal.tally.passed > 0 || is_idle_shard)) return exit_ok;
  say(stderr, "{}\n",
      journal.findings.empty() ? "nothing was checked"
                               : "no hit showed again when it was run by itself");
  return exit_unchecked;
}

int hunt_command(CommandLine& line) {
  // Generated programs take a moment, so a long wait is an endless loop, or a compiler that hangs.
  RunFlags flags{.timeout_s = 2, .build_timeout_s = 20};
  ShardFlags shards;
  hunt::Request request;
  std::string out = "findings", programs_folder;
  line.option("--toolchain", "T", flags.toolchain, "The toolchain to hunt in. Default: ptxas");
  line.option("--minutes", "N", request.minutes,
              "Start programs for so long. Default: 10, without --programs");
  line.option("--programs", "N", request.programs, "Check so many programs");
  line.option("-o,--out", "DIR", out,
              "A folder for each finding, and the state to go on from. Default: " + out);
  line.option("--seed", "N", flags.seed, "The same seed gives the same programs. Default: 1");
  line.option("--arch", "sm_NN", flags.arch, "Default: the GPU's, or sm_90");
  line.option("--device", "D", flags.device,
              "auto searches on the emulator, and confirms on a GPU if there is one")
      .choices({"auto", "gpu", "emu"});
  line.option("--timeout", "SECONDS", flags.timeout_s, "For a launch. Default: 2");
  line.option("--build-timeout", "SECONDS", flags.build_timeout_s,
              "A longer build is a hang. Default: 20");
  line.option("--save-programs", "DIR", programs_folder, "Write the PTX of every program");
  shards.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench hunt --minutes 10 -o findings/\n"
      "  workbench hunt --toolchain ptxas@12.8 --programs 100000 --slurm 16 -o findings/");
  const Format format = line.parse();
  if (!(request.minutes.value_or(1) > 0) || request.programs == 0)
    line.fail("--minutes and --programs must be above 0");
  if (!request.programs && !request.minutes) request.minutes = 10;
  request.settings = flags.settings(line, "ptxas");
  request.settings.shard = shards.shard(line).value_or(Shard{});
  request.folder = out;
  request.programs_folder = programs_folder;
  make_folder(out);
  if (!shards.uses_slurm()) return publish_hunt(hunt_with_progress(request), out, format);
  const auto folders = shards.run_on_slurm(line, {"-o", "--out"}, fs::path(out) / "shards");
  return publish_hunt(hunt::merge_hunts(folders, out), out, format);
}

}  // namespace workbench::cli
