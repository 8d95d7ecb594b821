#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

// The history of a checkout. git only reads there: no file, index or branch of it changes.
// Each function throws an Error where git is missing, or does not know a revision.
namespace workbench::toolchain {

struct Commit {
  std::string hash, date, subject;
};

// `revision` is anything that git takes: a hash, a tag, HEAD~3.
Commit find_commit(const fs::path& checkout, std::string_view revision);

// From `first` to `last` along first parents, oldest first. An empty `first` is the root.
std::vector<Commit> commits_between(const fs::path& checkout, std::string_view first,
                                    std::string_view last);

// Writes the commit's files into the folder.
void export_commit(const fs::path& checkout, const Commit& commit, const fs::path& folder);

}  // namespace workbench::toolchain
