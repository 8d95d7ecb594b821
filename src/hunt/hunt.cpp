#include "hunt/hunt.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"
#include "hunt/findings.hpp"
#include "hunt/search.hpp"
#include "reduce/reduce.hpp"
#include "suite/job.hpp"

namespace workbench::hunt {
namespace {

Journal open_journal(const Request& request, const variants::Builder& builder) {
  const suite::Settings& settings = request.settings;
  Journal fresh{builder.toolchain->name(),
                builder.toolchain->version(),
                builder.arch.name(),
                {settings.seed, builder.arch.sm},
                settings.shard};
  if (!fs::exists(journal_in(request.folder))) {
    fresh.generator.left_out = find_refused_features(builder, fresh.generator);
    return fresh;
  }
  Journal stored = read_journal(request.folder);
  std::string difference = stored.difference_from(fresh);
  if (difference.empty() && stored.shard != fresh.shard)
    difference = "it is shard " + stored.shard.name();
  if (!difference.empty())
    throw Error(request.folder.string(), "it holds another hunt: " + difference,
                "give that hunt's flags to go on with it, or give -o another folder");
  return stored;
}

}  // namespace

Journal run_hunt(const Request& request) {
  constexpr double seconds_between_saves = 2;
  suite::Settings settings = request.settings;
  const suite::Toolchains toolchains(settings);
  suite::Devices devices(settings.device);
  devices.expect_code_from(toolchains.cuda_releases());
  settings.arch = choose_arch({}, toolchains, settings, devices);
  if (const auto why = devices.why_not(*settings.arch))
    throw Error("hunt", *why, "choose another architecture with --arch, or another --device");
  Search search{reduce::make_rig(*toolchains.candidate, *settings.arch, settings, devices),
                {},
                request.programs_folder};
  search.rig.builder.kernels_in_file = 128;
  if (request.minutes) search.seconds = 60 * *request.minutes;

  Journal journal = open_journal(request, search.rig.builder);
  journal.wanted_programs = request.programs;
  journal.is_finished = false;
  save_journal(journal, request.folder);
  search.on_round = [&, saved_s = now_s()](const Journal& now) mutable {
    if (request.on_round) request.on_round(now);
    if (now_s() - saved_s < seconds_between_saves) return;
    save_journal(now, request.folder);
    saved_s = now_s();
  };
  try {
    search.run(journal);
    file_findings(journal, request.folder, search.rig, settings);
  } catch (...) {
    save_journal(journal, request.folder);
    throw;
  }
  journal.is_finished = true;
  save_journal(journal, request.folder);
  return journal;
}

}  // namespace workbench::hunt
