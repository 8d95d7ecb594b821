#pragma once

#include "artifact/record.hpp"
#include "base/files.hpp"
#include "base/shard.hpp"

// One shard of a run is stored as a suite artifact with a further field, `shard`. Its file's name
// keeps it out of histories.
namespace workbench::artifact {

inline constexpr std::string_view shard_prefix = "shard_";

// What a record needs to take its place among those of other shards.
struct Origin {
  u64 item = 0;                   // the one that it came from, of those that were dealt out
  std::string kernel, full_name;  // before the run's names were made distinct
  std::string place;              // of its manifest
};

struct ShardRun {
  Shard shard;
  Run run;
  std::vector<Origin> origins;         // one for each record
  u64 items = 0;                       // in all shards together
  std::vector<std::string> arguments;  // the command, less the flags in which shards may differ
  std::string sources;                 // a hash of all that the whole run checks
  bool strict = false, had_bad_input = false;
  std::string why_untimed;

  // Set by reading.
  fs::path path;
  std::string version;  // of the workbench that wrote it
};

Json to_json(const ShardRun& shard);

// As shard_SUITE_KEY_I-of-N.json, where KEY is the same for all shards of one run. A shard that is
// run again replaces its file.
fs::path save_shard(const fs::path& folder, const ShardRun& shard);

// The shards' files in a folder or, where it has none, in the folders below it. Sorted.
std::vector<fs::path> find_shards(const fs::path& folder);

// Those in these files and folders; at least one. Throws an Error that names a file which is
// damaged, or is no shard, or whose run was interrupted.
std::vector<ShardRun> read_shards(const std::vector<fs::path>& paths);

}  // namespace workbench::artifact
