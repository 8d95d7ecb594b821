#include "report/hunt.hpp"

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "hunt/findings.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

std::string standing_of(const hunt::Finding& finding) {
  if (!finding.is_reproduced) return finding.device == "gpu" ? "NOT on the GPU" : "NOT by itself";
  return finding.device == "gpu"   ? "on the GPU"
         : finding.device == "emu" ? "on the emulator"
                                   : "by the build";
}

}  // namespace

std::string progress_of(const hunt::Journal& journal) {
  const auto seconds = static_cast<u64>(journal.seconds);
  return fmt::format("{}:{:02}  {}, {} reduced, {}", seconds / 60, seconds % 60,
                     count_of(journal.started, "program"), count_of(journal.hits.size(), "hit"),
                     count_of(group_hits(journal.hits).size(), "cause"));
}

void print_hunt(const hunt::Journal& journal, const fs::path& folder) {
  const hunt::Tally& tally = journal.tally;
  say("{} {} for {}, seed {}{}\n", journal.toolchain, journal.version, journal.arch,
      journal.generator.seed, journal.shard.count == 1 ? "" : ", shard " + journal.shard.name());
  say("{} in {:.0f} s: {} right, {} wrong, {} refused, {} undecided\n",
      count_of(tally.programs, "program"), journal.seconds, tally.passed, journal.hits.size(),
      tally.refused, tally.undecided);
  if (const std::size_t count = journal.generator.left_out.size())
    say("left out, as the toolchain refuses them: {} of {} features\n", count,
        hunt::feature_count());
  if (journal.findings.empty()) return say("nothing was found\n");
  Table table{
      {{"hits", Align::right}, {"size", Align::right}, {"shown"}, {"known bug"}, {"finding"}}};
  for (const hunt::Finding& finding : journal.findings)
    table.rows.push_back({std::to_string(finding.hits), std::to_string(finding.instructions),
                          standing_of(finding), finding.known_bug,
                          (folder / finding.folder).string()});
  say("\n");
  drop_empty_columns(table);
  print_table(table);
  say("\n{}; each folder has reduced.ptx, its manifest, and a report in reduced.md\n",
      count_of(journal.findings.size(), "cause"));
}

}  // namespace workbench::report
