#pragma once

#include "hunt/journal.hpp"
#include "suite/settings.hpp"

namespace workbench::hunt {

// By cause, the commonest first. Each shows its smallest hit, and has yet to be run. The hit that
// one shows is also shown by a finding of any share of the hits that has it.
std::vector<Finding> group_hits(std::span<const Hit> hits);

// Brings the journal's findings up to date: reduces the call of each one, writes its folder,
// and runs it from there, on a GPU where there is one.
void file_findings(Journal& journal, const fs::path& folder, const variants::Rig& rig,
                   const suite::Settings& settings);

// Each path that holds a hunt, and for any other, the folders in it that do.
std::vector<fs::path> find_hunts(std::span<const std::string> paths);

// Puts finished shards together in that folder. Throws an Error for one that is missing, unfinished
// or of another hunt.
Journal merge_hunts(std::span<const fs::path> shards, const fs::path& folder);

}  // namespace workbench::hunt
