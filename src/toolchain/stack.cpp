#include "toolchain/stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/config.hpp"
#include "toolchain/scratch.hpp"

namespace workbench::toolchain {
namespace {

constexpr const char* root_variable = "FORGE_WORKBENCH_STACK_ROOT";

std::vector<fs::path> stack_roots() {
  if (const char* root = std::getenv(root_variable); root != nullptr && *root != 0)
    return {fs::absolute(expand_home(root))};
  if (const fs::path root = load_config().stack_root; !root.empty()) return {root};
  const fs::path here = fs::current_path();
  std::vector<fs::path> roots = {here};
  const fs::path own_checkout = own_program().parent_path().parent_path();
  for (const auto& root : {here.parent_path(), own_checkout.parent_path()})
    if (std::ranges::find(roots, root) == roots.end()) roots.push_back(root);
  return roots;
}

std::string first_line_of(const fs::path& file) {
  const std::string text = read_output(file);
  return std::string(trim(std::string_view(text).substr(0, text.find('\n'))));
}

// Read from git's files, since starting git for each part would take longer than a cached suite.
std::string full_commit_of(const fs::path& checkout) {
  constexpr std::string_view link_lead = "gitdir: ", branch_lead = "ref: ";
  fs::path git = checkout / ".git";
  if (const std::string link = first_line_of(git); link.starts_with(link_lead))
    git = checkout / link.substr(link_lead.size());
  std::string head = first_line_of(git / "HEAD");
  if (!head.starts_with(branch_lead)) return head;

  const std::string branch = head.substr(branch_lead.size());
  const fs::path common = git / first_line_of(git / "commondir");
  if (std::string loose = first_line_of(common / branch); !loose.empty()) return loose;
  const std::string packed = read_output(common / "packed-refs");
  for (const auto line : split_lines(packed))
    if (line.ends_with(" " + branch)) return std::string(line.substr(0, line.find(' ')));
  return "";
}

}  // namespace

std::optional<fs::path> find_checkout(const StackPart& part) {
  std::error_code ignored;
  for (const auto& root : stack_roots())
    if (fs::exists(root / part.name / part.marker, ignored)) return root / part.name;
  return std::nullopt;
}

fs::path require_checkout(const StackPart& part) {
  if (auto checkout = find_checkout(part)) return *checkout;
  Words places;
  for (const auto& root : stack_roots()) places.push_back(root / part.name);
  throw Error(part.name,
              fmt::format("no checkout (with {}) at {}", part.marker, join(places, " or ")),
              fmt::format("clone https://github.com/garrick99/{} there, or set {} to the folder "
                          "that holds it",
                          part.name, root_variable));
}

void check_stack_root() {
  std::error_code ignored;
  if (const fs::path root = stack_roots().front(); !fs::is_directory(root, ignored))
    throw Error(root.string(), "the stack's root is not a folder",
                fmt::format("mend or unset {}, or stack_root in workbench.toml", root_variable));
}

std::string commit_of(const fs::path& checkout) {
  const std::string commit = full_commit_of(checkout);
  const bool is_hash =
      !commit.empty() && commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? short_hash(commit) : "(unknown)";
}

Json stack_commits() {
  Json commits = Json::object();
  for (const auto& part : {openptxas_part, forge_part, opencuda_part}) {
    const auto checkout = find_checkout(part);
    commits.set(part.name, checkout ? commit_of(*checkout) : "(missing)");
  }
  if (const auto checkout = find_checkout(vortex_part))
    commits.set(vortex_part.name, commit_of(*checkout));
  return commits;
}

}  // namespace workbench::toolchain
