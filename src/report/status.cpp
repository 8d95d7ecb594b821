#include "report/status.hpp"

#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/finding_text.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {

using namespace artifact;

namespace {

struct Tier {
  Bucket bucket;
  std::string_view count_label, list_label;
};

constexpr Tier tiers[] = {{Bucket::parity, "PARITY:", "PARITY"},
                          {Bucket::native_win, "WINS:", "NATIVE WIN"},
                          {Bucket::gap, "GAPS:", "GAP"},
                          {Bucket::mixed, "MIXED:", "MIXED"}};

const std::vector<std::string>& members_of(const Artifact& run, const Tier& tier) {
  return run.ranking.at(static_cast<std::size_t>(tier.bucket));
}

// Empty where no failed kernel had to be taken out of the stored counts.
std::string stored_counts_text(const Artifact& run) {
  const auto& stored = run.stored_aggregate.by_bucket;
  if (stored.values == run.aggregate.by_bucket.values) return "";
  return fmt::format("parity {}, wins {}, gaps {}, mixed {}, which counted failed kernels too",
                     stored[Bucket::parity], stored[Bucket::native_win], stored[Bucket::gap],
                     stored[Bucket::mixed]);
}

std::string speeds_text(const Artifact& run) {
  Counts<Speed::Call, 3> calls;
  for (const auto& entry : run.entries)
    if (entry.record.speed && !is_failure(entry.record.verdict)) ++calls[entry.record.speed->call];
  if (calls.values == decltype(calls.values){}) return "";
  return fmt::format("{} slower, {} faster, {} the same as the baseline",
                     calls[Speed::Call::slower], calls[Speed::Call::faster],
                     calls[Speed::Call::same]);
}

std::string borrowed_text(const Artifact& run) {
  std::vector<std::string> names;
  for (const auto& entry : run.entries)
    if (entry.record.candidate && !entry.record.candidate->borrowed.empty())
      names.push_back(entry.record.kernel);
  return names.empty() ? "" : "not the toolchain's own work, so not ranked: " + join(names, ", ");
}

void print_summary(const Artifact& run) {
  const Tally tally = tally_of(run);
  print_heading("commit", run.commit);
  print_heading("date", date_text(run.timestamp));
  print_heading("kernels", std::to_string(run.aggregate.kernels));
  print_heading("run", fmt::format("{}, {} mode ({})", title_of(run), run.mode,
                                   run.path.filename().string()));
  if (run.partial)
    print_heading("partial",
                  {"interrupted; it holds only the kernels that had finished", Colour::yellow});
  print_heading("setup", describe(run.setup));
  print_heading("verdicts", verdicts_cell(tally));
  print_heading("classes", run.setup.baseline.empty() ? "none: the run had no --compare"
                                                      : classes_text(tally));
  print_heading("borrowed", borrowed_text(run));
  print_heading("speed", speeds_text(run));
  print_heading("stored", stored_counts_text(run));
  say("\n");
}

}  // namespace

void print_status(const Artifact& run) {
  print_summary(run);
  const auto records = records_of(run);
  print_problems(records);
  if (const auto causes = causes_of(records); are_many(causes))
    say("failures by cause:\n{}\n", table_text(causes_table(causes), 2));

  for (const Tier& tier : tiers)
    say("{:<7}{:>5}\n", tier.count_label, run.aggregate.by_bucket[tier.bucket]);
  say("\nleaderboard:\n");
  for (const Tier& tier : tiers) {
    if (!members_of(run, tier).empty()) say("  {}:\n", paint(Colour::bold, tier.list_label));
    for (const auto& name : members_of(run, tier)) say("    {}\n", printable(name));
  }
}

Json status_json(const Artifact& run) {
  Json by_bucket, failed = Json::array(), skipped = Json::array();
  for (const Tier& tier : tiers) by_bucket.set(name_of(tier.bucket), members_of(run, tier));

  std::array<std::vector<std::string>, code_classes.size()> names_by_class;
  for (const auto& entry : run.entries) {
    const Record& record = entry.record;
    if (record.verdict != Verdict::pass) {
      Json json = Json::object({{"kernel", record.kernel}});
      (is_failure(record.verdict) ? failed : skipped).push(add_outcome(json, record));
    }
    if (const auto kind = class_of(record); kind && !is_failure(record.verdict))
      names_by_class.at(static_cast<std::size_t>(*kind)).push_back(record.kernel);
  }
  Json by_class;
  for (const CodeClass kind : code_classes)
    by_class.set(name_of(kind), names_by_class.at(static_cast<std::size_t>(kind)));

  return Json::object({{"commit", run.commit},
                       {"timestamp", date_text(run.timestamp, 'T')},
                       {"kernel_count", run.aggregate.kernels},
                       {"run", run_json(run)},
                       {"summary", to_json(tally_of(run))},
                       {"failed", failed},
                       {"skipped", skipped},
                       {"causes", to_json(causes_of(records_of(run)))},
                       {"buckets", by_bucket},
                       {"classes", by_class},
                       {"stored_aggregate", to_json(run.stored_aggregate)}});
}

}  // namespace workbench::report
