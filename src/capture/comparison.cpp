#include "capture/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "suite/captured.hpp"
#include "workload/capture_index.hpp"
#include "workload/capture_store.hpp"

namespace workbench::capture {
namespace {

using artifact::Record;
using artifact::Verdict;
using verify::Decision;
using workload::RecordedCopy;

struct Capture {
  explicit Capture(const fs::path& path)
      : folder(path),
        index(workload::read_capture_index(path)),
        launches(workload::read_folder(path)) {
    std::erase_if(launches, [](const workload::Manifest& each) { return !each.recording; });
    if (launches.empty())
      throw Error(path.string(), "no launch is left in this capture", "capture the program again");
  }

  Bytes content_of(const RecordedCopy& copy) const {
    return workload::CaptureStore(folder).get(copy.content, copy.size);
  }
  std::set<std::string> uploaded() const {
    std::set<std::string> hashes;
    for (const RecordedCopy& copy : index.uploads) hashes.insert(copy.content);
    return hashes;
  }

  fs::path folder;
  workload::CaptureIndex index;
  std::vector<workload::Manifest> launches;
};

Decision undecided(std::string reason) {
  return verify::decide({verify::Kind::undecided, std::move(reason)});
}

class CopyComparison {
 public:
  CopyComparison(const Capture& ours, const Capture& theirs, const workload::Tolerance& tolerance)
      : ours_(ours), theirs_(theirs), tolerance_(tolerance) {}

  Decision decide() {
    const auto &got = ours_.index.downloads, &expected = theirs_.index.downloads;
    const std::size_t count = std::min(got.size(), expected.size());
    const bool have_all = ours_.index.has_all_copies && theirs_.index.has_all_copies;
    if (count == 0)
      return undecided(
          "programs are compared by what they copy back, and one of these has no such copy, reads "
          "results in place, copies in a graph, or was captured with --kernel; check its launches "
          "with --call");
    if (!std::ranges::equal(std::span(got).first(count), std::span(expected).first(count), {},
                            &RecordedCopy::size, &RecordedCopy::size))
      return undecided(
          "they copy back pieces of other sizes, so nothing says which belong together");
    std::optional<Decision> doubtful;
    std::vector<std::string> notes;
    for (std::size_t i = 0; i < count; ++i) {
      if (got[i].content == expected[i].content ||
          !compared_.emplace(got[i].content, expected[i].content).second)
        continue;
      Decision decision = compare(i);
      if (is_failure(decision.verdict)) return decision;
      if (notes.empty()) notes = decision.notes;
      if (decision.verdict != Verdict::pass && !doubtful) doubtful = std::move(decision);
    }
    if (doubtful) return *doubtful;
    for (const Capture* capture : {&ours_, &theirs_})
      if (!capture->index.is_finished)
        return undecided(
            fmt::format("the program of {} failed or was cut off", capture->folder.string()));
    if (!have_all)
      return undecided(
          fmt::format("they agree in the first {} that they copy back, but some copies were not "
                      "recorded, or the host reads results in place",
                      count_of(count, "piece")));
    if (got.size() != expected.size())
      return undecided(fmt::format("it copies back {}, and the baseline {}",
                                   count_of(got.size(), "time"), expected.size()));
    notes.push_back(
        fmt::format("the two agree in the {} that they copy back", count_of(count, "piece")));
    return {.checked_against = "baseline", .notes = notes};
  }

 private:
  suite::Hints hints_for(std::size_t index) const {
    suite::Hints all;
    for (const Capture* capture : {&ours_, &theirs_})
      for (const workload::Manifest& launch : capture->launches) {
        const suite::Hints own = suite::find_hints(launch, capture->index.downloads[index].address);
        if (!all.type)
          std::tie(all.type, all.is_type_guessed) = std::tie(own.type, own.is_type_guessed);
        all.has_free_order |= own.has_free_order;
      }
    return all;
  }

  Decision compare(std::size_t index) const {
    const RecordedCopy &got = ours_.index.downloads[index],
                       &expected = theirs_.index.downloads[index];
    const suite::Hints hints = hints_for(index);
    workload::Case which{
        .buffers = {{.name = fmt::format("copy {} back to the host", index + 1),
                     .role = workload::Role::inout,
                     .count = got.size,
                     .captured = {{got.address,
                                   "",
                                   {{.type = hints.type, .is_guessed = hints.is_type_guessed}}}}}},
        .is_captured = true};
    // A sum's tolerance goes by the length of the input.
    for (const RecordedCopy& upload : theirs_.index.uploads)
      which.buffers.push_back({.count = upload.size});
    verify::Rules rules{.closeness = {tolerance_}};
    if (hints.has_free_order)
      rules.doubt = "it comes from the results of atomics, whose order is free";
    if (ours_.uploaded() != theirs_.uploaded())
      rules.doubt =
          "the two programs do not upload the same data; give them the same seed and sizes";
    verify::Observation seen;
    seen.outputs.push_back({ours_.content_of(got)});
    workload::Outputs wanted;
    wanted.push_back({theirs_.content_of(expected)});
    Decision decision = verify::decide(which, {}, seen, {.reference = &wanted}, rules);
    if (!decision.checked_against.empty()) decision.checked_against = "baseline";
    return decision;
  }

  const Capture &ours_, &theirs_;
  const workload::Tolerance& tolerance_;
  std::set<std::pair<std::string, std::string>> compared_;
};

std::string why_untimed(const std::vector<Record>& records) {
  for (const Record& record : records)
    if (!record.candidate || !record.candidate->timing)
      return fmt::format("{}: {}", record.kernel,
                         record.reason.empty() ? join(record.notes, "; ") : record.reason);
  return "a manifest is missing";
}

// It has a time only where each launch has.
artifact::Side side_of(const Capture& capture, const std::vector<Record>& records) {
  artifact::Side whole;
  Hasher code;
  std::vector<Counted> counted;
  for (const auto& [manifest, times] : capture.index.launches) {
    const auto record =
        std::ranges::find(records, fs::path(manifest).stem().string(), &Record::kernel);
    if (record == records.end() || !record->candidate) continue;
    const artifact::Side& side = *record->candidate;
    whole.regs = std::max(whole.regs, side.regs);
    whole.sass_total += side.sass_total;
    whole.sass_non_nop += side.sass_non_nop;
    code.add(side.code_hash);
    if (side.timing) counted.push_back({*side.timing, times});
  }
  whole.code_hash = whole.cubin_hash = code.hex();
  if (!counted.empty() && counted.size() == capture.index.launches.size())
    whole.timing = total_of(counted);
  return whole;
}

void add_speed(Record& whole, const Capture& ours, const std::vector<Record>& our_records,
               const Capture& theirs, const std::vector<Record>& their_records) {
  const auto is_partial = [](const Capture& capture) {
    return !capture.index.left_out.empty() || !capture.index.patterns.empty();
  };
  whole.candidate = side_of(ours, our_records);
  whole.baseline = side_of(theirs, their_records);
  if (!whole.candidate->timing)
    whole.notes.push_back("not timed as a whole, because of " + why_untimed(our_records));
  else if (!whole.baseline->timing)
    whole.notes.push_back("the baseline was not timed, because of " + why_untimed(their_records));
  else if (is_partial(ours) || is_partial(theirs))
    whole.notes.emplace_back("neither is called faster: a capture left launches out");
  else if (whole.verdict == Verdict::pass)
    whole.speed = speed_of(*whole.candidate->timing, *whole.baseline->timing);
}

}  // namespace

artifact::Timing total_of(std::span<const Counted> launches) {
  using artifact::Timing;
  Timing total{.samples = ~0U, .launches_per_sample = 1};
  for (const auto& [timing, times] : launches) {
    for (double Timing::*field :
         {&Timing::median_us, &Timing::low_us, &Timing::high_us, &Timing::min_us, &Timing::max_us,
          &Timing::mean_us, &Timing::stddev_us})
      total.*field += timing.*field * static_cast<double>(times);
    total.samples = std::min(total.samples, timing.samples);
  }
  return total;
}

artifact::Speed speed_of(const artifact::Timing& candidate, const artifact::Timing& baseline) {
  // For what the card's clocks and temperature may do between the two.
  constexpr double drift = 1.03;
  using Call = artifact::Speed::Call;
  artifact::Speed speed{candidate.median_us / baseline.median_us,
                        candidate.low_us / baseline.high_us / drift,
                        candidate.high_us / baseline.low_us * drift};
  speed.call = speed.high < 1 ? Call::faster : speed.low > 1 ? Call::slower : Call::same;
  return speed;
}

suite::Result compare_captures(const fs::path& candidate, const fs::path& baseline,
                               const workload::Tolerance& tolerance,
                               const suite::Settings& settings) {
  const Capture ours(candidate), theirs(baseline);
  suite::Result result = suite::run_kernels(ours.launches, settings);
  if (result.run.partial || !settings.runs()) return result;
  std::vector<Record>& records = result.run.records;
  Record whole{.kernel = "whole program",
               .display = fmt::format("{} against {}", join(ours.index.command, " "),
                                      join(theirs.index.command, " ")),
               .source = candidate,
               .baseline_source = baseline,
               .arch = records[0].arch,
               .device = records[0].device};
  Decision decision = CopyComparison(ours, theirs, tolerance).decide();
  const auto failed = std::ranges::find_if(records, artifact::is_failure, &Record::verdict);
  if (decision.verdict == Verdict::pass && failed != records.end())
    decision = undecided(fmt::format("what they copied back agrees, but {} fails", failed->kernel));
  record_decision(decision, whole);
  if (settings.times() && result.why_untimed.empty())
    add_speed(whole, ours, records, theirs, suite::time_captured(theirs.launches, settings));
  result.had_bad_input |= whole.verdict == Verdict::skipped;
  result.run.partial = interrupted();
  records.push_back(std::move(whole));
  return result;
}

}  // namespace workbench::capture
