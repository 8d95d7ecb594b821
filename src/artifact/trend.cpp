#include "artifact/trend.hpp"

#include "artifact/write.hpp"

namespace workbench::artifact {
namespace {

bool is_compared(std::optional<Bucket> bucket) { return bucket && *bucket != Bucket::no_compare; }

bool lacks_bucket(const Sighting& sighting) {
  return !is_compared(sighting.bucket) && !is_failure(sighting.record.verdict) &&
         !sighting.record.baseline;
}

}  // namespace

void follow_trend(const RunFiles& stored, const std::function<void(const Step&)>& visit) {
  const bool one_kernel = !stored.selection.kernel.empty();
  std::optional<Artifact> previous;
  visit_oldest_first(stored, [&](Artifact& run) {
    if (one_kernel && run.entries.empty()) return;
    Step step = {.run = run, .entry = one_kernel ? &run.entries.front() : nullptr};
    if (previous) step.breaks = breaks_between(*previous, run);
    if (previous && one_kernel)
      step.time = time_change(*previous, previous->entries.front().record, run, step.entry->record);
    visit(step);
    previous = std::move(run);
  });
  if (!previous) fail_no_match(stored);
}

Sightings latest_sightings(const RunFiles& stored) {
  Sightings sightings;
  const auto tells_more = [&](std::string_view kernel, std::optional<Bucket> bucket) {
    const auto known = sightings.find(kernel);
    return known == sightings.end() || (lacks_bucket(known->second) && is_compared(bucket));
  };
  const auto note = [&](const Artifact& run) {
    for (const Entry& entry : run.entries) {
      const auto [known, is_new] = sightings.try_emplace(
          title_of(entry.record),
          Sighting{entry.record, run.path.filename(), entry.bucket, run.schema == forge_schema});
      if (!is_new && !is_failure(entry.record.verdict)) known->second.bucket = entry.bucket;
    }
    return true;
  };
  visit_newest_first(stored, note, tells_more);
  return sightings;
}

}  // namespace workbench::artifact
