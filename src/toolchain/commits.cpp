#include "toolchain/commits.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/step.hpp"

namespace workbench::toolchain {
namespace {

// With the folder named, git cannot settle on a repository that merely holds the checkout.
ProcessResult run_git(const fs::path& checkout, Words words) {
  const auto git = find_program("git");
  if (!git) throw Error("git", "not found, and it is needed to read a commit", "install git");
  if (std::error_code ignored; !fs::exists(checkout / ".git", ignored))
    throw Error(checkout.string(), "this is not a git checkout, so it has no commits",
                "clone the project there");
  words.insert(words.begin(), {*git, "--git-dir", checkout / ".git"});
  return run_process({.arguments = words});
}

std::string output_of(const fs::path& checkout, const ProcessResult& git) {
  if (git.ok()) return git.out;
  throw Error(checkout.string(), fmt::format("git {}: {}", git.ending(), excerpt(git.err)),
              "check the checkout with `git fsck`, and that TMPDIR has room");
}

std::vector<Commit> list_commits(const fs::path& checkout, Words selection) {
  selection.insert(selection.begin(), {"rev-list", "--first-parent", "--reverse", "--date=short",
                                       "--format=%H %cd %s"});
  selection.emplace_back("--");
  const std::string listing = output_of(checkout, run_git(checkout, selection));
  std::vector<Commit> commits;
  for (const auto line : split_lines(listing)) {
    const auto words = split(line, ' ');
    if (words.size() < 2 || words[0] == "commit") continue;
    commits.push_back({std::string(words[0]), std::string(words[1]),
                       std::string(trim(line.substr(words[0].size() + 1 + words[1].size())))});
  }
  return commits;
}

}  // namespace

Commit find_commit(const fs::path& checkout, std::string_view revision) {
  const ProcessResult found =
      run_git(checkout, {"rev-parse", "--verify", "--quiet", std::string(revision) + "^{commit}"});
  if (revision.starts_with('-') || revision.starts_with('^') || found.exit_code == 1)
    throw Error(checkout.string(), fmt::format("it has no commit '{}'", revision),
                "give a hash, a branch, a tag or the like of HEAD~3; `git fetch` brings new ones");
  return list_commits(checkout, {"--max-count=1", std::string(trim(output_of(checkout, found)))})
      .at(0);
}

std::vector<Commit> commits_between(const fs::path& checkout, std::string_view first,
                                    std::string_view last) {
  const Commit newest = find_commit(checkout, last);
  if (first.empty()) return list_commits(checkout, {newest.hash});
  const Commit oldest = find_commit(checkout, first);
  if (!run_git(checkout, {"merge-base", "--is-ancestor", oldest.hash, newest.hash}).ok())
    throw Error(checkout.string(), fmt::format("'{}' does not come before '{}'", first, last),
                "give the older commit as --from, and the newer as --to");
  auto commits = list_commits(checkout, {oldest.hash + ".." + newest.hash});
  commits.insert(commits.begin(), oldest);
  return commits;
}

void export_commit(const fs::path& checkout, const Commit& commit, const fs::path& folder) {
  const TempFolder scratch;
  make_folder(folder);
  const fs::path archive = scratch / "commit.tar";
  output_of(checkout, run_git(checkout, {"archive", "--output", archive, commit.hash}));
  const ProcessResult tar = run_process({.arguments = {"tar", "-xf", archive}, .folder = folder});
  if (!tar.ok())
    throw Error(folder.string(), fmt::format("tar {}: {}", tar.ending(), excerpt(tar.err)),
                "free some space there, or set TMPDIR to another folder");
}

}  // namespace workbench::toolchain
