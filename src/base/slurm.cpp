#include "base/slurm.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"

namespace workbench::slurm {
namespace {

using Words = std::vector<std::string>;

// The user's words reach it only as arguments. It opens its own log, since sbatch would take a % or
// a backslash in the path for a pattern. Exit codes up to 2 are answers, not failures of the task.
constexpr std::string_view task_script = R"(#!/bin/sh
here=$1 program=$2 command=$3 count=$4 flag=$5 out=$6/shard-$SLURM_ARRAY_TASK_ID
shift 6
cd "$here" || exit
exec >"$out.log" 2>&1
"$program" "$command" --shard "$SLURM_ARRAY_TASK_ID/$count" "$flag" "$out" "$@"
code=$?
echo "$code" >"$out.exit" && [ "$code" -le 2 ]
)";

struct Job {
  std::string id, cluster;
};

void nap(double seconds) {
  for (const double end_s = now_s() + seconds; now_s() < end_s; usleep(20'000))
    throw_if_interrupted();
}

// Ctrl-C must not part us from a job that is being submitted or cancelled.
ProcessResult run_despite_interrupts(const Command& command) {
  const TempFolder scratch;
  const auto create = [&](std::string_view name) {
    return Descriptor(open((scratch / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  };
  Child child(command, {create("out").get(), create("err").get()});
  const double start_s = now_s();
  while (!child.has_ended() && now_s() - start_s < command.timeout_s) usleep(5'000);
  const bool timed_out = !child.has_ended();
  ProcessResult result = child.end();
  result.timed_out = timed_out;
  result.elapsed_s = now_s() - start_s;
  result.out = read_text(scratch / "out");
  result.err = read_text(scratch / "err");
  return result;
}

std::string complaint(std::string_view program, const ProcessResult& result) {
  return trim(result.err).empty() ? fmt::format("{} {}", program, result.ending())
                                  : std::string(trim(result.err));
}

// A user's standing filters, such as SQUEUE_PARTITION, could hide the job, so they are unset.
Command command_on(const Job& job, const Words& words) {
  Words all = {"env"};
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const std::string name(*entry, std::strcspn(*entry, "="));
        name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_"))
      all.insert(all.end(), {"-u", name});
  all.insert(all.end(), words.begin(), words.end());
  if (!job.cluster.empty()) all.push_back("--clusters=" + job.cluster);
  return {all};
}

Job submit(const Array& array) {
  const TempFolder scratch;
  write_file(scratch / "task.sh", task_script);
  Words words = {"sbatch", "--job-name=workbench-" + array.command};
  words.insert(words.end(), array.sbatch_options.begin(), array.sbatch_options.end());
  words.insert(words.end(),
               {"--parsable", fmt::format("--array=1-{}", array.count), "--output=/dev/null",
                fs::absolute(scratch / "task.sh"), fs::current_path(), own_program(), array.command,
                std::to_string(array.count), array.output_flag, fs::absolute(array.folder)});
  words.insert(words.end(), array.arguments.begin(), array.arguments.end());
  const ProcessResult result = run_despite_interrupts({words});
  // The answer is ID or ID;CLUSTER. A site's wrapper may print more.
  for (const auto line : split_lines(result.out))
    if (const auto parts = split(trim(line), ';');
        result.ok() && !parts.empty() && parse_unsigned(parts[0]))
      return {std::string(parts[0]), std::string(parts.size() > 1 ? parts[1] : "")};
  throw Error("--slurm", result.ok() ? "sbatch gave no job number" : complaint("sbatch", result),
              "give what your cluster needs with --sbatch, as in --sbatch=--partition=gpu");
}

void cancel(const Job& job) {
  const ProcessResult result = run_despite_interrupts(command_on(job, {"scancel", job.id}));
  if (result.ok())
    say(stderr, "cancelled Slurm job {}\n", job.id);
  else
    warn(
        fmt::format("Slurm job {} may still be running: {}", job.id, complaint("scancel", result)));
}

bool has_ended(std::string_view state) {
  return std::ranges::count(split("COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL "
                                  "BOOT_FAIL DEADLINE PREEMPTED REVOKED",
                                  ' '),
                            state) > 0;
}

// Notes each task's state, and gives the number that have yet to end. Slurm forgets ended tasks.
std::size_t read_states(std::string_view listing, std::vector<Task>& tasks, std::string& reason) {
  std::size_t left = 0;
  reason.clear();
  for (const auto line : split_lines(listing)) {
    const auto fields = split(trim(line), '|');
    if (fields.size() != 3) continue;
    const u64 index = parse_unsigned(fields[0]).value_or(0);
    if (index >= 1 && index <= tasks.size()) tasks[index - 1].state = fields[1];
    if (!has_ended(fields[1])) ++left;
    if (fields[1] == "PENDING") reason = fmt::format("; some wait ({})", fields[2]);
  }
  return left;
}

void wait_for(const Job& job, std::vector<Task>& tasks) {
  constexpr double longest_silence_s = 600, longest_pause_s = 15;
  const Command ask = command_on(job, {"squeue", "--jobs=" + job.id, "--all", "--array",
                                       "--states=all", "--noheader", "--format=%K|%T|%r"});
  const StatusLine status;
  const double start_s = now_s();
  for (double heard_s = start_s;; nap(std::clamp((now_s() - start_s) / 10, 0.2, longest_pause_s))) {
    const ProcessResult answer = run_process(ask);
    if (contains(answer.err, "Invalid job id")) return;
    if (!answer.ok()) {
      if (now_s() - heard_s > longest_silence_s)
        throw Error("Slurm job " + job.id, complaint("squeue", answer),
                    "see whether `sinfo` works");
      status.show(fmt::format("job {}: squeue does not answer", job.id));
      continue;
    }
    heard_s = now_s();
    std::string reason;
    const std::size_t left = read_states(answer.out, tasks, reason);
    if (left == 0) return;
    status.show(fmt::format("job {}: {} of {} tasks left{}", job.id, left, tasks.size(), reason));
  }
}

fs::path exit_file(const Task& task) { return task.folder.string() + ".exit"; }

// A network file system may show a node's files some time after its task has ended.
void read_exit_codes(std::vector<Task>& tasks) {
  constexpr double longest_lag_s = 60;
  const double start_s = now_s();
  for (Task& task : tasks) {
    while (task.state == "COMPLETED" && !fs::exists(exit_file(task)) &&
           now_s() - start_s < longest_lag_s)
      nap(1);
    if (fs::exists(exit_file(task)))
      task.exit_code = parse_signed(trim(read_text(exit_file(task))));
  }
}

}  // namespace

bool Task::was_stopped() const {
  return has_ended(state) && state != "COMPLETED" && state != "FAILED";
}

std::vector<Task> run_array(const Array& array) {
  for (const char* program : {"sbatch", "squeue", "scancel"})
    if (!find_program(program))
      throw Error("--slurm", fmt::format("{} is not on PATH", program),
                  "start this on a cluster's login node, or run each --shard I/N yourself");
  const bool is_new = !fs::exists(array.folder);
  make_folder(array.folder);
  std::vector<Task> tasks;
  for (u32 index = 1; index <= array.count; ++index) {
    const fs::path folder = array.folder / fmt::format("shard-{}", index);
    const Task& task = tasks.emplace_back(Task{folder, folder.string() + ".log"});
    fs::remove(task.log);
    fs::remove(exit_file(task));
  }

  const DeferInterrupts until_cancelled;
  Job job;
  try {
    job = submit(array);
  } catch (const Error&) {
    if (is_new) fs::remove(array.folder);
    throw;
  }
  try {
    say(stderr, "Slurm job {} has {}, with logs in {}\n", job.id, count_of(array.count, "task"),
        array.folder.string());
    throw_if_interrupted();
    wait_for(job, tasks);
  } catch (...) {
    cancel(job);
    throw;
  }
  read_exit_codes(tasks);
  return tasks;
}

}  // namespace workbench::slurm
