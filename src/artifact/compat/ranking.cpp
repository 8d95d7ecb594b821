#include "artifact/compat/ranking.hpp"

#include <algorithm>

namespace workbench::artifact {

Ranking::Ranking(const Json& stored) {
  for (const Bucket bucket : buckets) {
    next_[bucket] = places_.size();
    for (const auto& name : stored[name_of(bucket)].items())
      places_.push_back({name.string(), bucket});
  }
}

// Each bucket lists its kernels in the order of the records, so a search is seldom needed.
Ranking::Place* Ranking::find(std::string_view kernel) {
  for (u32& next : next_.values)
    if (next < places_.size() && places_[next].kernel == kernel) return &places_[next++];
  const auto place = std::ranges::find(places_, kernel, &Place::kernel);
  return place == places_.end() ? nullptr : &*place;
}

void Ranking::apply_to(Artifact& artifact, bool with_names) const {
  auto& counts = artifact.aggregate.by_bucket;
  for (const auto& [kernel, bucket, failed] : places_) {
    const Bucket shown = failed ? Bucket::no_compare : bucket;
    if (with_names) artifact.ranking.at(static_cast<std::size_t>(shown)).push_back(kernel);
    if (counts[bucket] == 0) continue;
    --counts[bucket];
    ++counts[shown];
  }
}

}  // namespace workbench::artifact
