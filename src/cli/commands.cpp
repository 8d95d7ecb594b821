#include "cli/commands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/janitor.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/legacy.hpp"

namespace workbench::cli {

// Each is defined in the file of its name.
int run_command(CommandLine& line);
int sweep_command(CommandLine& line);
int why_fail_command(CommandLine& line);  // beside sweep_command
int merge_command(CommandLine& line);
int exec_command(CommandLine& line);
int capture_command(CommandLine& line);
int profile_reaction_command(CommandLine& line);
int list_command(CommandLine& line);
int doctor_command(CommandLine& line);
int reduce_command(CommandLine& line);
int hunt_command(CommandLine& line);
int inspect_command(CommandLine& line);
int kdiff_command(CommandLine& line);
int check_command(CommandLine& line);
int nvrtc_worker_command(CommandLine& line);
int forge_list_command(CommandLine& line);
int forge_run_command(CommandLine& line);
int gpu_worker_command(CommandLine& line);
int janitor_command(CommandLine& line);
int status_command(CommandLine& line);
int show_command(CommandLine& line);
int history_command(CommandLine& line);
int diff_command(CommandLine& line);
int explore_command(CommandLine& line);
int dump_command(CommandLine& line);
int guard_command(CommandLine& line);
int csv_command(CommandLine& line);
int report_command(CommandLine& line);
int prove_command(CommandLine& line);
int stress_command(CommandLine& line);
int bisect_command(CommandLine& line);
int version_command(CommandLine& line);

namespace {

struct Subcommand {
  std::string_view name;     // one word, or two
  std::string_view summary;  // empty for a worker, which only we start
  int (*run)(CommandLine&);
};

constexpr Subcommand subcommands[] = {
    // Running kernels
    {"run", "Build, check and time kernels, one toolchain against another", run_command},
    {"sweep", "Check and rank a kernel's tilings, sizes, launches or compiler flags",
     sweep_command},
    {"merge", "Put together the shards that many machines ran", merge_command},
    {"exec", "Run a whole CUDA program with no GPU, and check every launch", exec_command},
    {"capture", "Record a program's launches, to replay them with run", capture_command},
    {"profile reaction", "Run, check and time a Gray-Scott simulation", profile_reaction_command},
    {"list", "List the catalog's kernels and suites", list_command},
    {"stress", "Launch kernels again and again, and report each change of result", stress_command},
    {"bisect", "Find the versions of a compiler that get a kernel wrong", bisect_command},

    // Finding a compiler's faults
    {"reduce", "Shrink a kernel that a toolchain gets wrong, and write a bug report",
     reduce_command},
    {"why-fail", "Find the passes of OpenPTXas that, turned off, mend a kernel", why_fail_command},
    {"hunt", "Search a toolchain for bugs with random kernels, and reduce each", hunt_command},

    // Reading machine code
    {"inspect", "List the kernels, cubins and attributes in a CUDA binary", inspect_command},
    {"kdiff", "Compare machine code: two builds of a kernel, or two libraries", kdiff_command},
    {"check", "Find scoreboard and register hazards without running anything", check_command},

    // Browsing results
    {"status", "Sum up the latest run: verdicts, classes and the leaderboard", status_command},
    {"leaderboard", "The same as status", status_command},
    {"show", "Show one kernel of a run", show_command},
    {"history", "Follow the runs, or one kernel, over time", history_command},
    {"diff", "Say what changed between two runs", diff_command},
    {"explore", "List every kernel with its latest result", explore_command},
    {"dump", "Print a run's artifact as it is stored", dump_command},
    {"guard", "Fail if the latest run is worse than a baseline run", guard_command},
    {"csv", "Export the figures of each kernel for a spreadsheet", csv_command},
    {"report", "Write one HTML page with trends, a heat map and failures", report_command},

    // The stack
    {"forge list", "List the Forge targets", forge_list_command},
    {"forge run", "Take a .fg file through Forge and an assembler, and check it",
     forge_run_command},

    // The installation
    {"doctor", "Say which tools and devices were found, and how to get the rest", doctor_command},
    {"prove", "Hold the emulator's arithmetic to a GPU, or to a recording of one", prove_command},
    {"version", "Print the version", version_command},

    // Workers
    {"nvrtc-worker", "", nvrtc_worker_command},
    {"gpu-worker", "", gpu_worker_command},
    {janitor::subcommand, "", janitor_command},
};

void print_usage(std::FILE* stream) {
  say(stream,
      "workbench {}: is the kernel still right, is it faster, and what changed in its code?\n"
      "\nUsage: workbench COMMAND [OPTIONS]\n\n",
      version());
  for (const auto& command : subcommands)
    if (!command.summary.empty()) say(stream, "  {:<18}{}\n", command.name, command.summary);
  say(stream, "\n`workbench COMMAND --help` lists a command's options.\n");
}

[[noreturn]] void reject_command(const std::string& word) {
  reject_legacy_command(word);
  std::vector<std::string> names;
  for (const auto& command : subcommands)
    if (!command.summary.empty()) names.emplace_back(command.name);
  throw Error("workbench", fmt::format("unknown command '{}'", word),
              did_you_mean(word, names) + "`workbench --help` lists them all");
}

}  // namespace

int dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    print_usage(stderr);
    return exit_unchecked;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_usage(stdout);
    return exit_ok;
  }
  if (words[0] == "--version") words[0] = "version";
  expand_legacy_alias(words);
  for (const auto& command : subcommands) {
    const auto name = split(command.name, ' ');
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin()))
      continue;
    CommandLine line(command.name, command.summary,
                     {words.begin() + std::ssize(name), words.end()});
    return command.run(line);
  }
  reject_command(words[0]);
}

}  // namespace workbench::cli
