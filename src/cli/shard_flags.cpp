#include "cli/shard_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/slurm.hpp"
#include "base/text.hpp"

namespace workbench::cli {
namespace {

std::string log_of(const slurm::Task& task) {
  return fs::exists(task.log) ? read_text(task.log) : "";
}

std::string describe_failure(const slurm::Task& task) {
  // Slurm forgets a task that is cancelled while it waits.
  if (task.state == "PENDING" && !fs::exists(task.log)) return "left the queue before it started";
  const bool was_stopped = task.was_stopped();
  const std::string text = task.exit_code && !was_stopped
                               ? fmt::format("exited with {}", *task.exit_code)
                           : was_stopped ? "ended as " + task.state
                                         : "ended";
  if (!fs::exists(task.log))
    return text + (was_stopped
                       ? " before it started"
                       : " with no log; the nodes must see this folder under the same path");
  const std::string log = log_of(task);
  const auto error = log.rfind("error: ");
  const std::string_view last = trim(log).substr(trim(log).rfind('\n') + 1);
  const std::string_view words =
      error != log.npos ? trim(std::string_view(log).substr(error)) : last;
  return was_stopped || words.empty() ? text : fmt::format("{}: {}", text, words);
}

// Tasks that failed alike are named together.
[[noreturn]] void fail_tasks(const std::vector<slurm::Task>& tasks, const std::vector<u32>& failed,
                             const std::string& output_flag) {
  const auto count = static_cast<u32>(tasks.size());
  std::map<std::string, std::vector<std::string>> by_cause;
  for (const u32 index : failed)
    by_cause[describe_failure(tasks[index - 1])].push_back(Shard{index, count}.name());
  std::string text = fmt::format("{} of {} failed", failed.size(), count_of(count, "task"));
  for (const auto& [cause, names] : by_cause)
    text += fmt::format("\n  shard{} {} {}", names.size() > 1 ? "s" : "", join(names, ", "), cause);
  const slurm::Task& first = tasks[failed[0] - 1];
  throw Error("--slurm", text,
              failed.size() == count
                  ? "their logs are in " + first.log.parent_path().string()
                  : fmt::format("the other shards are kept. Run each of these with flags such as "
                                "`--shard {}/{} {} {}` in place of --slurm, then `workbench merge "
                                "{}/*/`",
                                failed[0], count, output_flag, shell_quote(first.folder.string()),
                                shell_quote(first.folder.parent_path().string())));
}

void repeat_warnings(const std::vector<slurm::Task>& tasks) {
  constexpr std::string_view mark = "warning: ";
  std::set<std::string> warnings;
  for (const slurm::Task& task : tasks) {
    const std::string log = log_of(task);
    for (const auto line : split_lines(log))
      if (line.starts_with(mark)) warnings.emplace(line.substr(mark.size()));
  }
  for (const std::string& warning : warnings) warn("on a node: " + warning);
}

}  // namespace

void ShardFlags::declare(CommandLine& line) {
  line.option("--shard", "I/N", shard_, "Do only the Ith of N shares, for `workbench merge`");
  line.option("--slurm", "N", tasks_, "Run N shards as a Slurm job array, and merge them");
  line.option("--sbatch", "OPTION", sbatch_options_,
              "An option for sbatch, as in --sbatch=--gpus=1; may be repeated");
}

std::optional<Shard> ShardFlags::shard(const CommandLine& line) const {
  if (shard_ && tasks_) line.fail("--slurm runs every shard, so it takes no --shard");
  if (tasks_ && !Shard{1, *tasks_}.is_valid())
    line.fail(fmt::format("--slurm takes 1 to {} tasks", Shard::most));
  if (!tasks_ && !sbatch_options_.empty()) line.fail("--sbatch needs --slurm");
  // sbatch would take any other word for the script.
  for (const std::string& option : sbatch_options_)
    if (!option.starts_with('-') || option.size() < 3)
      line.fail(fmt::format(
          "--sbatch '{}': give an option and its value as one word, as in --sbatch=--gpus=1",
          option));
  return shard_ ? std::optional(parse_shard(*shard_, "--shard")) : std::nullopt;
}

std::vector<fs::path> ShardFlags::run_on_slurm(
    const CommandLine& line, const std::vector<std::string>& output_flags, const fs::path& folder,
    const std::function<bool(const fs::path&)>& has_result) const {
  const auto words = without_flags(
      without_flags(line.invocation(), {"--slurm", "--sbatch", "--format"}), output_flags);
  const auto tasks = slurm::run_array({.count = tasks_.value(),
                                       .command = words[1],
                                       .output_flag = output_flags.at(0),
                                       .folder = folder,
                                       .arguments = {words.begin() + 2, words.end()},
                                       .sbatch_options = sbatch_options_});
  repeat_warnings(tasks);
  std::vector<fs::path> folders;
  std::vector<u32> failed;
  for (const slurm::Task& task : tasks) {
    folders.push_back(task.folder);
    const int code = task.exit_code.value_or(-1);
    const bool is_done = code == exit_ok || code == exit_failed ||
                         (code == exit_unchecked && has_result && has_result(task.folder));
    if (!is_done) failed.push_back(static_cast<u32>(folders.size()));
  }
  if (!failed.empty()) fail_tasks(tasks, failed, output_flags[0]);
  return folders;
}

std::vector<std::string> without_flags(const std::vector<std::string>& words,
                                       const std::vector<std::string>& flags) {
  std::vector<std::string> kept;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    const auto holds_value = [&](const std::string& flag) {
      return word->starts_with(flag.starts_with("--") ? flag + "=" : flag);
    };
    if (std::ranges::count(flags, *word) > 0 && word + 1 != words.end())
      ++word;
    else if (std::ranges::none_of(flags, holds_value))
      kept.push_back(*word);
  }
  kept.insert(kept.end(), word, words.end());
  return kept;
}

}  // namespace workbench::cli
