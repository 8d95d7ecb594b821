#pragma once

#include "artifact/read.hpp"

namespace workbench::artifact {

// The stored ranking of a suite. forge-workbench ranks kernels that failed too; they leave it as
// they are found.
class Ranking {
 public:
  struct Place {
    std::string kernel;
    Bucket bucket;
    bool failed = false;
  };

  explicit Ranking(const Json& stored);

  Place* find(std::string_view kernel);

  // Moves the failed kernels to NO_COMPARE, where we store them ourselves.
  void apply_to(Artifact& artifact, bool with_names) const;

 private:
  std::vector<Place> places_;
  Counts<Bucket, buckets.size()> next_;  // for each bucket, its first place not yet found
};

}  // namespace workbench::artifact
