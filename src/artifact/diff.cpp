#include "artifact/diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"

namespace workbench::artifact {
namespace {

// An interval covers the noise within one process. From one process to the next, clocks and the
// placing of buffers move a time by more than a tight interval allows.
constexpr double drift_percent = 1;

// On an H200, atomics ran up to 8% apart in two runs of one cubin. Where nothing changed that could
// explain a difference, it takes much more than that to be believed.
constexpr double same_code_drift_percent = 20;

bool is_same_launch_of_same_code(const Record& old, const Record& now) {
  const std::string& hash = old.candidate->code_hash;
  return !hash.empty() && hash == now.candidate->code_hash && old.launch == now.launch;
}

// The launch without its shape, since retuning that leaves the work the same.
std::vector<std::string_view> work_of(const Record& record) {
  std::vector<std::string_view> words;
  bool is_shape = false;
  for (const std::string& word : record.launch) {
    if (word.starts_with("--"))
      is_shape =
          word.starts_with("--grid") || word.starts_with("--block") || word.starts_with("--shared");
    if (!is_shape) words.emplace_back(word);
  }
  return words;
}

std::string_view obstacle_between(const Artifact& from, const Record& old, const Artifact& to,
                                  const Record& now) {
  const Timing *before = timing_of(old.candidate), *after = timing_of(now.candidate);
  if (before == nullptr || after == nullptr) return "only one of the runs timed it";
  if (is_failure(old.verdict) || is_failure(now.verdict)) return "it failed";
  if (from.setup.producer != to.setup.producer) return "the two programs time differently";
  if (from.gpu.empty() || to.gpu.empty()) return "a run does not say which GPU it used";
  if (from.gpu != to.gpu) return "the runs used different GPUs";
  if (from.setup.cold != to.setup.cold) return "only one of the runs had a cold cache";
  if (work_of(old) != work_of(now)) return "the arguments differ";
  if (!has_interval(*before) || !has_interval(*after)) return "a single timing has no interval";
  return "";
}

using Fields = std::vector<std::pair<std::string_view, Json>>;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Fields v1_fields(const Entry& entry) {
  const auto delta = [&](s64 Deltas::*count) {
    return entry.deltas ? Json(*entry.deltas.*count) : Json();
  };
  return {{"bucket", bucket_name(entry)},
          {"build", text_or_null(entry.build)},
          {"correctness", text_or_null(entry.correctness)},
          {"regs", delta(&Deltas::regs)},
          {"sass_total", delta(&Deltas::sass_total)},
          {"sass_non_nop", delta(&Deltas::sass_non_nop)}};
}

Fields other_fields(const Entry& entry) {
  const Record& record = entry.record;
  const auto count = [&](u32 Side::*member) {
    return record.candidate ? Json(*record.candidate.*member) : Json();
  };
  const auto code_class = class_of(record);
  return {{"verdict", name_of(record.verdict)},
          {"class", code_class ? Json(name_of(*code_class)) : Json()},
          {"registers", count(&Side::regs)},
          {"instructions", count(&Side::sass_non_nop)}};
}

std::vector<FieldChange> changed_fields(const Entry* old, const Entry* now,
                                        Fields (*fields_of)(const Entry&)) {
  std::vector<FieldChange> changes;
  const Fields before = fields_of(old != nullptr ? *old : *now);
  const Fields after = fields_of(now != nullptr ? *now : *old);
  for (std::size_t i = 0; i < before.size(); ++i)
    if (old == nullptr || now == nullptr || before[i].second.dump() != after[i].second.dump())
      changes.push_back({before[i].first, old != nullptr ? before[i].second : Json(),
                         now != nullptr ? after[i].second : Json()});
  return changes;
}

template <typename Visit>
void for_each_pair(const Artifact& from, const Artifact& to, Visit visit) {
  const auto earlier = entries_by_name(from);
  for (const auto& now : to.entries)
    if (const auto old = earlier.find(now.record.kernel); old != earlier.end())
      visit(*old->second, now);
}

std::vector<std::string> names_only_in(const Artifact& run, const Artifact& other) {
  const auto known = entries_by_name(other);
  std::vector<std::string> names;
  for (const auto& entry : run.entries)
    if (!known.contains(entry.record.kernel)) names.push_back(entry.record.kernel);
  std::ranges::sort(names);
  return names;
}

}  // namespace

TimeChange time_change(const Artifact& from, const Record& old, const Artifact& to,
                       const Record& now) {
  const Timing *before = timing_of(old.candidate), *after = timing_of(now.candidate);
  if (before == nullptr && after == nullptr) return {};
  if (const auto obstacle = obstacle_between(from, old, to, now); !obstacle.empty())
    return {.kind = TimeChange::Kind::incomparable, .obstacle = obstacle};

  const double percent = 100 * (after->median_us / before->median_us - 1);
  const bool apart = after->low_us > before->high_us || after->high_us < before->low_us;
  const double drift =
      is_same_launch_of_same_code(old, now) ? same_code_drift_percent : drift_percent;
  if (!apart || std::abs(percent) <= drift) return {TimeChange::Kind::within_noise, percent};
  return {percent < 0 ? TimeChange::Kind::faster : TimeChange::Kind::slower, percent};
}

bool source_changed(const Record& old, const Record& now) {
  if (!old.candidate || !now.candidate) return false;
  const std::string &before = old.candidate->source_hash, &after = now.candidate->source_hash;
  return !before.empty() && !after.empty() && before != after;
}

std::vector<std::string> breaks_between(const Artifact& from, const Artifact& to) {
  if (from.entries.empty() || to.entries.empty()) return {};
  std::vector<std::string> lines = differences(from.setup, to.setup);
  u64 changed = 0;
  std::string example;
  for_each_pair(from, to, [&](const Entry& old, const Entry& now) {
    if (source_changed(old.record, now.record) && changed++ == 0)
      example = fmt::format("{} {:.8} → {:.8}", now.record.kernel,
                            old.record.candidate->source_hash, now.record.candidate->source_hash);
  });
  if (changed == 1) lines.push_back("source: " + example);
  if (changed > 1) lines.push_back(fmt::format("source: {}, and {} more", example, changed - 1));
  return lines;
}

std::vector<std::string> caveats_between(const Artifact& from, const Artifact& to) {
  std::vector<std::string> lines = breaks_between(from, to);
  if (from.commit != to.commit && contains(to.setup.toolchain + to.setup.baseline, "openptxas"))
    lines.push_back(fmt::format("openptxas: {} → {}", from.commit, to.commit));
  if (from.setup.producer != to.setup.producer)
    lines.emplace_back("registers are not compared: the two programs count them differently");
  if (from.partial) lines.emplace_back("the earlier run is partial: it was interrupted");
  if (to.partial) lines.emplace_back("the later run is partial: it was interrupted");
  if (contains(to.setup.device, "emulator"))
    lines.emplace_back("the later run's verdicts come from the emulator, which gives no times");

  std::map<std::string_view, u64> obstacles;
  for_each_pair(from, to, [&](const Entry& old, const Entry& now) {
    const TimeChange change = time_change(from, old.record, to, now.record);
    if (change.kind == TimeChange::Kind::incomparable) ++obstacles[change.obstacle];
  });
  for (const auto& [obstacle, count] : obstacles)
    lines.push_back(
        fmt::format("time is not compared for {}: {}", count_of(count, "kernel"), obstacle));
  return lines;
}

KernelChange kernel_change(const Artifact& from, const Entry* old, const Artifact& to,
                           const Entry* now) {
  KernelChange change = {.kernel = (now != nullptr ? now : old)->record.kernel,
                         .v1 = changed_fields(old, now, v1_fields),
                         .other = changed_fields(old, now, other_fields)};
  if (old == nullptr || now == nullptr) return change;
  if (from.setup.producer != to.setup.producer)
    std::erase_if(change.other, [](const FieldChange& c) { return c.field == "registers"; });
  if (time_change(from, old->record, to, now->record).is_real())
    change.other.push_back({"time_us", timing_of(old->record.candidate)->median_us,
                            timing_of(now->record.candidate)->median_us});
  return change;
}

RunDiff diff_runs(const Artifact& from, const Artifact& to) {
  RunDiff diff = {.added = names_only_in(to, from), .removed = names_only_in(from, to)};
  for_each_pair(from, to, [&](const Entry& old, const Entry& now) {
    KernelChange change = kernel_change(from, &old, to, &now);
    if (!change.v1.empty() || !change.other.empty()) diff.changes.push_back(std::move(change));
  });
  return diff;
}

std::string_view bucket_name(const Entry& entry) {
  return entry.bucket ? name_of(*entry.bucket) : "?";
}

}  // namespace workbench::artifact
