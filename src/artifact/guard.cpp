#include "artifact/guard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "artifact/costs.hpp"
#include "artifact/diff.hpp"
#include "base/text.hpp"

namespace workbench::artifact {
namespace {

using Kind = Regression::Kind;

bool lost_its_check(const Record& old, const Record& now) {
  return old.verdict == Verdict::pass && now.verdict == Verdict::pass &&
         old.checked_against != "itself" && now.checked_against == "itself";
}

struct Judge {
  void add(Kind kind, const std::string& kernel, std::string detail, s64 from = 0, s64 to = 0) {
    result.regressions.push_back({kind, kernel, std::move(detail), from, to});
  }

  void check_verdict(const Record* old, const Record& now) {
    const auto report = [&](Kind kind) {
      add(kind, now.kernel,
          fmt::format("{} → {}: {}", old != nullptr ? name_of(old->verdict) : "new",
                      name_of(now.verdict), now.reason));
    };
    const Verdict before = old != nullptr ? old->verdict : Verdict::skipped;
    if (now.verdict == Verdict::build_fail && before != Verdict::build_fail)
      report(Kind::build_failure);
    else if (is_failure(now.verdict) && !is_failure(before))
      report(Kind::failure);
    else if (is_failure(now.verdict))
      result.still_failing.push_back(now.kernel);
    else if (now.verdict == Verdict::skipped &&
             (before != Verdict::skipped || (old != nullptr && old->candidate && !now.candidate)))
      report(Kind::skipped);
  }

  void check_counts(const Entry& old, const Entry& now) {
    const std::string& kernel = now.record.kernel;
    const auto check = [&](Kind kind, s64 from, s64 to, s64 allowed) {
      if (to - from <= allowed) return;
      add(kind, kernel,
          kind == Kind::gap ? fmt::format("{:+} → {:+} instructions over the baseline", from, to)
                            : fmt::format("{} → {} ({:+})", from, to, to - from),
          from, to);
    };
    const Tolerance& allowed = result.tolerance;
    if (old.has_counts && now.has_counts) {
      const auto &before = old.record.candidate, &after = now.record.candidate;
      if (baseline.setup.producer == latest.setup.producer)
        check(Kind::registers, before->regs, after->regs, allowed.registers);
      check(Kind::instructions, before->sass_non_nop, after->sass_non_nop, allowed.instructions);
    }
    if (old.has_counts && !now.has_counts && now.record.verdict == Verdict::pass)
      add(Kind::skipped, kernel, "its counts of registers and instructions are missing");
    if (old.deltas && now.deltas && old.has_counts && now.has_counts)
      check(Kind::gap, old.deltas->sass_non_nop, now.deltas->sass_non_nop, allowed.instructions);
  }

  void check_costs(const Record& old, const Record& now) {
    const Costs *before = costs_of(old.candidate), *after = costs_of(now.candidate);
    if (before == nullptr || is_failure(now.verdict)) return;
    if (after == nullptr)
      return add(Kind::skipped, now.kernel, "its costs are missing; run it with --explain");
    if (before->problem != after->problem || old.arch != now.arch) {
      if (now.inferred) return other_calls.push_back(now.kernel);
      return add(
          Kind::skipped, now.kernel,
          "its costs are of other sizes, another seed or another architecture; renew the baseline");
    }
    // Scaling a sample up also rounds.
    const bool is_estimate = before->is_sampled() || after->is_sampled();
    const double allowed = std::max(result.tolerance.cost_percent, is_estimate ? 0.1 : 0);
    for (const CountField& field : count_fields) {
      const auto from = static_cast<s64>(before->total.*field.member);
      const auto to = static_cast<s64>(after->total.*field.member);
      const auto exceeds = [&](s64 growth) {
        return field.is_cost &&
               100 * static_cast<double>(growth) > allowed * static_cast<double>(from);
      };
      if (exceeds(to - from -
                  static_cast<s64>(before->margin.*field.member + after->margin.*field.member)))
        add(Kind::cost, now.kernel,
            fmt::format("{} {} → {}{}", field.name, from, to, is_estimate ? ", estimated" : ""),
            from, to);
      else if (exceeds(to - from))
        result.caveats.push_back(
            fmt::format("{}: {} reads {} → {}, but within the margin of its sample", now.kernel,
                        field.name, from, to));
    }
  }

  void check_time(const Record& old, const Record& now) {
    const TimeChange change = time_change(baseline, old, latest, now);
    if (change.percent <= result.tolerance.time_percent) return;
    if (change.kind == TimeChange::Kind::within_noise) ++doubtful_times;
    if (change.kind == TimeChange::Kind::slower)
      add(Kind::time, now.kernel,
          fmt::format("{:.3f} → {:.3f} us ({:+.1f}%)", timing_of(old.candidate)->median_us,
                      timing_of(now.candidate)->median_us, change.percent));
  }

  void check_kernel(const Entry* old, const Entry& now) {
    const Record& record = now.record;
    check_verdict(old != nullptr ? &old->record : nullptr, record);
    if (old != nullptr) {
      check_counts(*old, now);
      check_costs(old->record, record);
      check_time(old->record, record);
      if (lost_its_check(old->record, record)) ++self_checked;
    }
    if (is_failure(record.verdict) && (old == nullptr || is_failure(old->record.verdict))) return;
    if (old != nullptr && has_result(*old, now))
      result.compared.push_back(record.kernel);
    else if (result.regressions.empty() || result.regressions.back().kernel != record.kernel)
      result.unchecked.push_back(record.kernel);
  }

  // A static run asks for counts alone. In any other, a kernel that did not run has not passed.
  bool has_result(const Entry& old, const Entry& now) const {
    if (is_failure(now.record.verdict)) return true;
    if (now.record.verdict == Verdict::skipped && latest.mode != "static") return false;
    const bool is_mended =
        old.record.verdict != Verdict::pass && now.record.verdict == Verdict::pass;
    return now.has_counts && (old.has_counts || is_mended);
  }

  // What passes the gate, but should not pass unseen.
  void add_caveats() {
    std::vector<std::string>& caveats = result.caveats;
    if (latest.timestamp == baseline.timestamp &&
        trim(read_text(baseline.path)) == trim(read_text(latest.path)))
      caveats.emplace_back("the latest run is the baseline itself");
    if (latest.timestamp < baseline.timestamp)
      caveats.emplace_back("the run that was judged is older than the baseline");
    result.is_static = latest.mode == "static";
    if (result.is_static)
      caveats.emplace_back("the run is static: no kernel ran, and only counts were compared");
    if (doubtful_times > 0)
      caveats.push_back(fmt::format("{} read over {}% slower, but within the noise between runs",
                                    count_of(doubtful_times, "kernel"),
                                    result.tolerance.time_percent));
    if (!other_calls.empty())
      caveats.push_back(fmt::format(
          "costs were not compared for {}, as the inferred call has changed; give the call",
          join(other_calls, ", ")));
    if (self_checked > 0)
      caveats.push_back(fmt::format("{} passed only by comparison with the same code",
                                    count_of(self_checked, "kernel")));
  }

  const Artifact &baseline, &latest;
  GuardResult& result;
  u64 doubtful_times = 0, self_checked = 0;
  std::vector<std::string> other_calls;
};

GuardResult::Outcome outcome_of(const GuardResult& result) {
  // Two runs with no kernel in common are a wrong pair of files, not a regression.
  const bool only_vanished = std::ranges::all_of(
      result.regressions, [](const Regression& found) { return found.kind == Kind::vanished; });
  if (result.compared.empty() && only_vanished) return GuardResult::Outcome::nothing_compared;
  return result.regressions.empty() ? GuardResult::Outcome::ok : GuardResult::Outcome::regression;
}

}  // namespace

std::string_view name_of(Regression::Kind kind) {
  constexpr std::array names = {"build_failure", "failure", "vanished", "skipped", "registers",
                                "instructions",  "gap",     "cost",     "time"};
  return names.at(static_cast<std::size_t>(kind));
}

GuardResult guard(const Artifact& baseline, const Artifact& latest, const Tolerance& tolerance) {
  GuardResult result = {.baseline = baseline.path,
                        .latest = latest.path,
                        .tolerance = tolerance,
                        .caveats = caveats_between(baseline, latest)};

  Judge judge = {baseline, latest, result};
  const auto before = entries_by_name(baseline), after = entries_by_name(latest);
  for (const auto& now : latest.entries) {
    const auto old = before.find(now.record.kernel);
    judge.check_kernel(old == before.end() ? nullptr : old->second, now);
  }
  for (const auto& old : baseline.entries)
    if (!after.contains(old.record.kernel))
      judge.add(Kind::vanished, old.record.kernel, "it is in the baseline, and not in this run");

  judge.add_caveats();
  std::ranges::stable_sort(result.regressions, {}, &Regression::kind);
  result.outcome = outcome_of(result);
  return result;
}

}  // namespace workbench::artifact
