#pragma once

#include <functional>
#include <unordered_map>

#include "artifact/classify.hpp"
#include "artifact/setup.hpp"
#include "base/files.hpp"

namespace workbench::artifact {

// A record as it was stored, by us or by forge-workbench.
struct Entry {
  Record record;
  std::optional<Bucket> bucket;  // by the stored ranking, which can leave a kernel out
  std::optional<Deltas> deltas;
  std::string build, correctness;
  bool has_counts = false;  // of the candidate: none of them is null
  Json stored;              // the record's JSON, kept only where it was picked
};

// The counts of the v1 ranking.
struct Aggregate {
  u32 kernels = 0;
  Counts<Bucket, buckets.size()> by_bucket;
};

Json to_json(const Aggregate& aggregate);

struct Artifact {
  fs::path path;
  std::string schema;
  std::string name;  // of the suite, the kernel or the Forge target
  std::string timestamp, mode;
  std::string commit;  // of OpenPTXas
  Setup setup;         // its arch and device are those of the entries that were read
  std::string gpu;     // tells one GPU from another; empty where the file does not say
  bool partial = false;

  // forge-workbench ranks kernels that failed. These two leave them out; the third is as stored.
  // A suite's names are listed only where every record was read.
  std::array<std::vector<std::string>, buckets.size()> ranking;
  Aggregate aggregate, stored_aggregate;

  std::vector<Entry> entries;
};

// "suite all", "kernel reduce_sum" or "Forge target reduce_step".
std::string title_of(const Artifact& artifact);

// By its stored name, its full name, or the kernel's part of that.
bool answers_to(const Record& record, std::string_view name);
const Entry* find_entry(const Artifact& artifact, std::string_view kernel);
std::unordered_map<std::string_view, const Entry*> entries_by_name(const Artifact& artifact);
std::vector<const Record*> records_of(const Artifact& artifact);
Tally tally_of(const Artifact& artifact);

// forge-workbench's single timings come without one.
inline bool has_interval(const Timing& timing) { return timing.high_us > 0; }
const Timing* timing_of(const std::optional<Side>& side);

// Chooses the records to read. The others are only checked to be closed, which is much faster.
using Pick = std::function<bool(std::string_view kernel, std::optional<Bucket> bucket)>;

// Reads any of the three schemas; with no `pick`, every record. Throws an Error that names the
// file.
Artifact read_artifact(const fs::path& path, const Pick& pick = {});

}  // namespace workbench::artifact
