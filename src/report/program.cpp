#include "report/program.hpp"

#include <fmt/core.h>
#include <set>

#include "artifact/write.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/run_summary.hpp"

namespace workbench::report {
namespace {

// A kernel of Thrust has a name of a thousand letters.
std::string brief(std::string name) {
  constexpr std::size_t most_bytes = 70;
  if (const std::size_t scope = name.rfind("::", name.find('<'));
      name.size() > most_bytes && scope != name.npos)
    name.erase(0, scope + 2);
  return name.size() <= most_bytes ? name : std::string(first_bytes(name, most_bytes - 3)) + "...";
}

}  // namespace

void print_program_run(const artifact::Run& run) {
  if (run.records.empty()) return;
  say("\nworkbench: {}\n\n", describe_setup(run));
  Table table{{{"kernel"}, {"launches", Align::right}, {"verdict"}}};
  for (const artifact::Record& record : run.records)
    table.rows.push_back(
        {brief(record.kernel),
         record.entry.empty() ? "" : std::to_string(record.extra["launches"].integer()),
         run_verdict_cell(record, run)});
  print_table(table);
  // One cause, such as the program's exit code, can skip every kernel. It is told once.
  std::set<std::string> told;
  for (const artifact::Record& record : run.records)
    if (record.verdict == artifact::Verdict::pass ? !record.notes.empty()
                                                  : told.insert(record.reason).second)
      print_in_full(record, run, brief(record.kernel));
  print_totals(run);
}

void print_capture(const capture::Result& result, const std::string& folder) {
  const workload::CaptureIndex& index = result.index;
  const auto launches = [](u64 count) {
    return fmt::format("{} {}", count, count == 1 ? "launch" : "launches");
  };
  u64 seen = 0;
  for (const auto& kept : index.launches) seen += kept.times;
  say("\n");
  for (const auto& [reason, count] : index.left_out)
    say("left out {}: {}\n", launches(count), reason);
  const ProcessResult& ending = result.outcome.ending;
  if (!result.is_emulated && !ending.ok() && !result.outcome.was_stopped)
    say("the program {}\n", ending.ending());
  if (seen > 0)
    say("captured {} of {} on the {}, in {:.1f} MiB; next: workbench run {}\n",
        index.launches.size(), launches(seen), result.is_emulated ? "emulator" : "GPU",
        static_cast<double>(result.written_bytes) / (1 << 20), shell_quote(folder));
  else
    say("error: nothing was captured{}\n", !index.left_out.empty() ? ""
                                           : index.patterns.empty()
                                               ? ", as no kernel ran"
                                               : ", as no kernel that --kernel names ran");
}

Json capture_json(const capture::Result& result, const std::string& folder) {
  Json json = to_json(result.index);
  json.set("folder", folder).set("bytes", result.written_bytes);
  if (result.is_emulated) json.set("run", artifact::to_json(result.outcome.run));
  return json;
}

}  // namespace workbench::report
