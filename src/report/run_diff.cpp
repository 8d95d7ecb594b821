#include "report/run_diff.hpp"

#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/terminal.hpp"
#include "base/unicode.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {

using namespace artifact;

namespace {

// forge-workbench's counts are all deltas, and so carry a sign.
enum class Sign { never, always };

struct CountChange {
  std::string_view label, key;
  s64 from, to;
};

std::vector<CountChange> aggregate_changes(const RunPair& runs) {
  const Aggregate &from = runs.from.aggregate, &to = runs.to.aggregate;
  const auto of = [&](std::string_view label, Bucket bucket) {
    return CountChange{label, aggregate_key(bucket), from.by_bucket[bucket], to.by_bucket[bucket]};
  };
  return {{"kernels", "kernels", from.kernels, to.kernels},
          of("parity", Bucket::parity),
          of("wins", Bucket::native_win),
          of("gaps", Bucket::gap),
          of("mixed", Bucket::mixed)};
}

std::string value_text(const Json& value, Sign sign) {
  switch (value.kind()) {
    case Json::Kind::null: return "<none>";
    case Json::Kind::integer:
      return fmt::format("{}{}", sign == Sign::always && value.integer() >= 0 ? "+" : "",
                         value.integer());
    case Json::Kind::number: return fmt::format("{:.3f}", value.number());
    default: return printable(value.string());
  }
}

std::string change_text(const FieldChange& change, Sign sign) {
  std::string text = fmt::format("{}: {} → {}", change.field, value_text(change.from, sign),
                                 value_text(change.to, sign));
  if (change.field != "time_us") return text;
  const double percent = 100 * (change.to.number() / change.from.number() - 1);
  return fmt::format("{} ({:+.1f}%, {})", text, percent, percent > 0 ? "slower" : "faster");
}

Json fields_json(const std::vector<FieldChange>& changes) {
  Json json = Json::object();
  for (const auto& change : changes) json.set(change.field, std::vector{change.from, change.to});
  return json;
}

Json changes_json(const RunDiff& diff, std::vector<FieldChange> KernelChange::*fields) {
  Json json = Json::array();
  for (const auto& change : diff.changes)
    if (!(change.*fields).empty())
      json.push(Json::object({{"kernel", change.kernel}, {"fields", fields_json(change.*fields)}}));
  return json;
}

Json& add_context(Json& json, const RunPair& runs) {
  return json.set("runs", std::vector{run_json(runs.from), run_json(runs.to)})
      .set("caveats", caveats_between(runs.from, runs.to));
}

void print_caveats(const RunPair& runs) {
  const auto caveats = caveats_between(runs.from, runs.to);
  if (!caveats.empty()) say("\n");
  for (const auto& line : caveats) say("{} {}\n", paint(Colour::yellow, "note:"), printable(line));
}

void print_counts(std::string_view title, const std::vector<CountChange>& counts) {
  say("{}:\n", title);
  for (const auto& count : counts)
    say("  {:<10}{:>2} → {:>2}     ({:+})\n", fmt::format("{}:", count.label), count.from, count.to,
        count.to - count.from);
  say("\n");
}

void print_verdicts(const RunPair& runs) {
  const Tally from = tally_of(runs.from), to = tally_of(runs.to);
  print_counts("verdicts", {{"failed", "", from.failed, to.failed},
                            {"skipped", "", from.skipped, to.skipped},
                            {"passed", "", from.passed, to.passed}});
  const auto earlier = entries_by_name(runs.from);
  std::vector<const Record*> changed;
  for (const auto& entry : runs.to.entries) {
    const auto old = earlier.find(entry.record.kernel);
    if (old == earlier.end() || old->second->record.verdict != entry.record.verdict)
      changed.push_back(&entry.record);
  }
  print_problems(changed);
}

// Empty where no failed kernel had to be taken out of the stored counts.
std::string stored_counts_text(const RunPair& runs) {
  const auto &from = runs.from.stored_aggregate.by_bucket, &to = runs.to.stored_aggregate.by_bucket;
  if (from.values == runs.from.aggregate.by_bucket.values &&
      to.values == runs.to.aggregate.by_bucket.values)
    return "";
  std::string text = "stored, counting failed kernels too:";
  for (const Bucket bucket : buckets)
    if (bucket != Bucket::no_compare)
      text += fmt::format(" {} {} → {} ({:+}){}", aggregate_key(bucket), from[bucket], to[bucket],
                          s64{to[bucket]} - from[bucket], bucket == Bucket::mixed ? "\n\n" : ",");
  return text;
}

void print_v1_changes(const RunDiff& diff) {
  say("kernel changes:\n");
  bool any = false;
  for (const auto& change : diff.changes) {
    if (change.v1.empty()) continue;
    say("{}  {}:\n", any ? "\n" : "", printable(change.kernel));
    for (const auto& field : change.v1) say("    {}\n", change_text(field, Sign::always));
    any = true;
  }
  if (!any) say("  (none)\n");
}

void print_other_changes(const RunDiff& diff) {
  Table table = {.columns = std::vector<Column>(2)};
  for (const auto& change : diff.changes)
    for (const auto& field : change.other)
      table.rows.push_back({change.kernel, change_text(field, Sign::never)});
  if (!table.rows.empty()) say("\nother changes:\n{}", table_text(table, 2));
}

void print_names(std::string_view title, const std::vector<std::string>& names) {
  if (!names.empty()) say("\n{}:\n", title);
  for (const auto& name : names) say("  {}\n", printable(name));
}

}  // namespace

void print_run_diff(const RunPair& runs, const RunDiff& diff) {
  say("diff: {} → {}\n\n", printable(runs.from.timestamp), printable(runs.to.timestamp));
  print_verdicts(runs);
  print_counts("aggregate", aggregate_changes(runs));
  say("{}", stored_counts_text(runs));
  print_v1_changes(diff);
  print_names("added kernels", diff.added);
  print_names("removed kernels", diff.removed);
  print_other_changes(diff);
  print_caveats(runs);
}

Json run_diff_json(const RunPair& runs, const RunDiff& diff) {
  Json aggregate;
  for (const auto& count : aggregate_changes(runs))
    aggregate.set(count.key, std::vector{count.from, count.to});
  Json json = Json::object({{"from", runs.from.timestamp},
                            {"to", runs.to.timestamp},
                            {"aggregate", aggregate},
                            {"kernel_changes", changes_json(diff, &KernelChange::v1)}});
  if (!diff.added.empty()) json.set("added", diff.added);
  if (!diff.removed.empty()) json.set("removed", diff.removed);
  json.set("other_changes", changes_json(diff, &KernelChange::other));
  json.set("summaries", std::vector{to_json(tally_of(runs.from)), to_json(tally_of(runs.to))});
  json.set("stored_aggregates",
           std::vector{to_json(runs.from.stored_aggregate), to_json(runs.to.stored_aggregate)});
  return add_context(json, runs);
}

void print_kernel_change(const RunPair& runs, const KernelChange& change) {
  say("kernel: {}\nfrom: {}\nto:   {}\n\n", printable(change.kernel),
      printable(runs.from.timestamp), printable(runs.to.timestamp));
  if (change.v1.empty() && change.other.empty()) say("(no changes)\n");
  for (const auto& field : change.v1) say("{}\n", change_text(field, Sign::always));
  for (const auto& field : change.other) say("{}\n", change_text(field, Sign::never));
  print_caveats(runs);
}

Json kernel_change_json(const RunPair& runs, const KernelChange& change) {
  Json json = Json::object({{"kernel", change.kernel},
                            {"from", runs.from.timestamp},
                            {"to", runs.to.timestamp},
                            {"fields", fields_json(change.v1)},
                            {"other_fields", fields_json(change.other)}});
  return add_context(json, runs);
}

}  // namespace workbench::report
