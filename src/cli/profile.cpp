#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"
#include "cli/run_flags.hpp"
#include "reaction/profile.hpp"
#include "report/picture.hpp"
#include "report/profile_summary.hpp"

namespace workbench::cli {
namespace {

struct ModelFlags {
  std::optional<u32> side;
  u64 steps = 1000;
  std::optional<double> feed, kill;
  std::string u_path, v_path, variant = "auto";

  void declare(CommandLine& line) {
    line.option("--side", "N", side, "Cells along each edge, from 3 up. Default: 256");
    line.option("--steps", "N", steps, "Default: 1000");
    line.option("--variant", "NAME", variant, "auto takes the fastest that builds")
        .choices({"auto", "plain", "vector", "fused", "all"});
    line.option("--feed", "F", feed, "Default: 0.035");
    line.option("--kill", "K", kill, "Default: 0.065");
    line.option("--u", "FILE.npy", u_path, "The start of u, with --v. Default: a seeded pattern");
    line.option("--v", "FILE.npy", v_path, "The start of v");
  }

  reaction::Request request(const CommandLine& line) const {
    if (steps == 0) line.fail("--steps must be at least 1");
    if (u_path.empty() != v_path.empty()) line.fail("give both --u and --v, or neither");
    for (const auto& rate : {feed, kill})
      if (rate && (*rate < 0 || *rate > 1)) line.fail("--feed and --kill must be from 0 to 1");

    reaction::Request request{
        .problem = {.side = side.value_or(256), .steps = steps, .steps_between_pauses = steps},
        .variant = variant};
    reaction::Problem& problem = request.problem;
    if (feed) problem.rates.feed = static_cast<float>(*feed);
    if (kill) problem.rates.kill = static_cast<float>(*kill);
    if (!u_path.empty()) {
      problem.side = request.start.emplace(reaction::read_fields(u_path, v_path)).side;
      if (side && *side != problem.side)
        line.fail(
            fmt::format("--side is {}, but the side of {} is {}", *side, u_path, problem.side));
    }
    if (problem.side < reaction::smallest_side)
      line.fail(fmt::format("--side must be at least {}", reaction::smallest_side));
    return request;
  }
};

struct OutputFlags {
  std::string save_folder, picture, frames_folder;
  std::optional<u64> every;

  void declare(CommandLine& line) {
    line.option("--save", "DIR", save_folder, "Write the final fields as u.npy and v.npy");
    line.option("--png", "FILE", picture, "Draw the final v");
    line.option("--frames", "DIR", frames_folder,
                "Draw v at the start, as it goes, and at the end");
    line.option("--every", "N", every, "Steps from one frame to the next. Default: 100");
  }

  static void draw(const fs::path& path, const reaction::Fields& fields) {
    // One scale for all pictures, so that a series does not flicker. Patterns stay below it.
    constexpr float brightest_v = 0.42F;
    report::write_picture(path, fields.v, fields.side, brightest_v);
  }

  void apply_to(reaction::Request& request, const suite::Settings& settings,
                const CommandLine& line) const {
    if (!settings.runs() && !(save_folder.empty() && picture.empty() && frames_folder.empty()))
      line.fail("--mode static runs nothing, so there is nothing to save or draw");
    if (fs::is_directory(picture)) line.fail("--png takes a file, and " + picture + " is a folder");
    if (every && (*every == 0 || frames_folder.empty()))
      line.fail("--every takes a number above 0, and needs --frames");
    for (const fs::path& folder :
         {fs::path(save_folder), fs::path(frames_folder), fs::path(picture).parent_path()})
      if (!folder.empty()) make_folder(folder);

    request.on_end = [this](const reaction::Fields& fields) {
      if (!save_folder.empty()) reaction::write_fields(save_folder, fields);
      if (!picture.empty()) draw(picture, fields);
    };
    if (frames_folder.empty()) return;
    const u64 steps = request.problem.steps;
    request.problem.steps_between_pauses = std::min(every.value_or(100), steps);
    request.on_frame = [this, digits = std::to_string(steps).size()](const reaction::Fields& fields,
                                                                     u64 step) {
      draw(fs::path(frames_folder) / fmt::format("step_{:0{}}.png", step, digits), fields);
    };
  }
};

suite::Result profile_with_progress(const reaction::Request& request, suite::Settings settings) {
  const StatusLine status;
  settings.on_progress = [&](std::string_view text) { status.show(text); };
  return reaction::profile(request, settings);
}

}  // namespace

int profile_reaction_command(CommandLine& line) {
  ModelFlags model;
  OutputFlags output;
  RunFlags flags{.mode = "auto"};
  model.declare(line);
  output.declare(line);
  flags.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench profile reaction --side 8192 --steps 1000 --variant all\n"
      "  workbench profile reaction --side 512 --steps 10000 --png spots.png");
  const Format format = line.parse();

  reaction::Request request = model.request(line);
  const suite::Settings settings = flags.settings(line, "ptxas");
  output.apply_to(request, settings, line);
  artifact::check_results_folder(flags.results_folder);

  const DeferInterrupts until_saved;
  suite::Result result = profile_with_progress(request, settings);
  if (request.variant == "all") result.run.suite = "reaction";
  return finish_run(result, line, flags, format, report::print_profile);
}

}  // namespace workbench::cli
