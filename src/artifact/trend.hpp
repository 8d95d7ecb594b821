#pragma once

#include <map>

#include "artifact/diff.hpp"
#include "artifact/run_files.hpp"

namespace workbench::artifact {

// A run in a trend, and how it follows from the one before.
struct Step {
  const Artifact& run;
  const Entry* entry = nullptr;  // of the selection's kernel, if it names one
  std::vector<std::string> breaks;
  TimeChange time;  // of that kernel
};

// Oldest first, in constant memory. Passes over runs without the selection's kernel, and throws if
// it visits none.
void follow_trend(const RunFiles& stored, const std::function<void(const Step&)>& visit);

// The newest record of a kernel.
struct Sighting {
  Record record;
  std::string file;
  std::optional<Bucket> bucket;  // from an older run, where the newest passed with no baseline
  bool is_forge = false;
};

using Sightings = std::map<std::string, Sighting, std::less<>>;

// For each kernel that any run holds.
Sightings latest_sightings(const RunFiles& stored);

}  // namespace workbench::artifact
