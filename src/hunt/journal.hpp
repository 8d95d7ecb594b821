#pragma once

#include "base/shard.hpp"
#include "hunt/generator.hpp"
#include "reduce/cause.hpp"

// All that a hunt has done, as it is kept in hunt.json.
namespace workbench::hunt {

// A program that the toolchain got wrong, with its code reduced.
struct Hit {
  u64 program = 0;
  reduce::Cause cause;
  u64 instructions = 0;
  std::string ptx;
};

struct Tally {
  u64 programs = 0;  // the first so many of the shard's own
  u64 passed = 0, refused = 0;
  u64 undecided = 0;  // left open by PTX, or beyond the emulator

  void add(const Tally& other);
};

// The hits of one cause.
struct Finding {
  std::string folder;  // within the hunt's
  std::string cause, known_bug;
  u64 program = 0;  // the one that it shows
  u64 hits = 0, instructions = 0;
  std::string verdict, reason, device;  // of the last run, from its files
  bool is_reproduced = false;
};

struct Journal {
  std::string toolchain, version, arch;
  Generator generator;
  Shard shard;
  std::optional<u64> wanted_programs;  // of all shards together
  Tally tally;
  u64 started = 0;  // programs, with those that are checked again after a kill
  double seconds = 0;
  std::vector<Hit> hits;
  bool is_finished = false;  // else the findings are not up to date
  std::vector<Finding> findings;

  // Why the two cannot be parts of one hunt, or nothing.
  std::string difference_from(const Journal& other) const;
};

fs::path journal_in(const fs::path& folder);
// Without the hits.
Json summary_of(const Journal& journal);
void save_journal(const Journal& journal, const fs::path& folder);
// Throws an Error where it is damaged, or of a later release.
Journal read_journal(const fs::path& folder);

}  // namespace workbench::hunt
