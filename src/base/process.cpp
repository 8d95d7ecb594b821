#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/janitor.hpp"
#include "base/text.hpp"

namespace workbench {
namespace {

std::vector<char*> environment_with(const std::vector<std::string>& changes) {
  std::vector<char*> entries;
  for (const auto& change : changes) entries.push_back(const_cast<char*>(change.c_str()));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(changes, [&](const auto& change) { return change.starts_with(name); }))
      entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

// In a new child: gives it a process group, its folder and its descriptors.
bool enter(const Command& command, const std::vector<int>& descriptors) {
  int target = STDOUT_FILENO;
  for (const int source : descriptors) {
    if (dup2(source, target) < 0 || fcntl(target, F_SETFD, 0) < 0) return false;
    ++target;
  }
  if (!command.shares_input) {
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO) return false;
  }
  return (isatty(STDIN_FILENO) != 0 || setpgid(0, 0) == 0) &&
         (command.folder.empty() || chdir(command.folder.c_str()) == 0);
}

// For a process that shares our terminal, and so has no group of its own.
void kill_family(int pid) {
  kill(pid, SIGSTOP);
  std::error_code ignored;
  for (const auto& task : fs::directory_iterator(fmt::format("/proc/{}/task", pid), ignored)) {
    std::ifstream children(task.path() / "children");
    for (int child = 0; children >> child;) kill_family(child);
  }
  kill(pid, SIGKILL);
}

// Collects one of a child's output streams.
struct Capture {
  Descriptor ours, theirs;
  std::string text;

  Capture() {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw Error("pipe", errno_text(), "raise the limit on open files (ulimit -n)");
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }

  bool is_open() const { return ours.get() >= 0; }

  void read_some() {
    constexpr std::size_t most_bytes = std::size_t{2} << 30;
    std::array<char, 65536> chunk;
    const ssize_t count = read(ours.get(), chunk.data(), chunk.size());
    if (count > 0 && text.size() < most_bytes) text.append(chunk.data(), count);
    if (count == 0 || (count < 0 && errno != EINTR)) ours = Descriptor();
  }
};

// False where neither stream had anything to say in that time.
bool read_output(Capture& out, Capture& err, int wait_ms) {
  std::array<pollfd, 2> streams = {{{out.ours.get(), POLLIN}, {err.ours.get(), POLLIN}}};
  if (poll(streams.data(), streams.size(), wait_ms) <= 0) return false;
  if (streams[0].revents != 0) out.read_some();
  if (streams[1].revents != 0) err.read_some();
  return true;
}

}  // namespace

std::string ProcessResult::ending() const {
  if (timed_out) return fmt::format("did not finish in {:g} s", std::floor(10 * elapsed_s) / 10);
  if (signal != 0) return fmt::format("crashed ({})", strsignal(signal));
  return fmt::format("exited with {}", exit_code);
}

int spawn(const Command& command, const std::vector<int>& descriptors) {
  std::vector<char*> arguments;
  for (const auto& word : command.arguments) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::vector<char*> environment = environment_with(command.environment);
  // execvpe would hand a binary for another CPU to the shell.
  const std::string& name = command.arguments[0];
  const fs::path program = contains(name, "/") ? fs::path(name) : find_program(name).value_or("");

  // posix_spawn cannot set the folder before glibc 2.29. Like it, the child borrows our memory
  // until it executes the program, and so makes nothing but system calls.
  volatile int error = 0;
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const int pid = vfork();
  if (pid == 0) {
    if (enter(command, descriptors)) execve(program.c_str(), arguments.data(), environment.data());
    error = errno;
    _exit(1);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (pid < 0) error = errno;
  if (pid > 0 && error != 0) waitpid(pid, nullptr, 0);
  if (error != 0)
    throw Error(command.arguments[0], fmt::format("cannot start it: {}", std::strerror(error)),
                "check that it exists and can be executed");
  return pid;
}

Child::Child(const Command& command, const std::vector<int>& descriptors)
    : pid_(spawn(command, descriptors)) {
  janitor::watch_process_group(pid_);
}

bool Child::has_ended() const {
  // WNOWAIT keeps the number taken, so that `end` cannot signal a stranger's group.
  siginfo_t info = {};
  return pid_ < 0 || waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

ProcessResult Child::end() {
  if (pid_ < 0) return result_;
  if (kill(-pid_, SIGKILL) != 0) kill_family(pid_);
  kill(pid_, SIGKILL);
  janitor::forget_process_group(pid_);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  if (WIFEXITED(status)) result_.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result_.signal = WTERMSIG(status);
  return result_;
}

ProcessResult run_process(const Command& command) {
  Capture out, err;
  const double start_s = now_s();
  Child child(command, {out.theirs.get(), err.theirs.get()});
  out.theirs = Descriptor();
  err.theirs = Descriptor();

  bool timed_out = false;
  for (useconds_t nap_us = 20; !child.has_ended() && !timed_out;) {
    throw_if_interrupted();
    if (out.is_open() || err.is_open())
      read_output(out, err, 50);
    else
      usleep(nap_us = std::min(2 * nap_us, 10'000U));
    timed_out = now_s() - start_s > command.timeout_s && !child.has_ended();
  }
  ProcessResult result = child.end();
  result.elapsed_s = now_s() - start_s;
  while (read_output(out, err, 0)) {
  }
  result.timed_out = timed_out;
  result.out = std::move(out.text);
  result.err = std::move(err.text);
  return result;
}

std::optional<fs::path> find_program(std::string_view name, std::string_view folders) {
  const auto is_program = [](const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (contains(name, "/")) {
    const fs::path path = expand_home(name);
    return is_program(path) ? std::optional(fs::absolute(path)) : std::nullopt;
  }
  for (const auto folder : split(folders, ':'))
    if (const auto path = fs::path(folder) / name; is_program(path)) return fs::absolute(path);
  return std::nullopt;
}

std::optional<fs::path> find_program(std::string_view name) {
  const char* folders = std::getenv("PATH");
  return find_program(name, folders != nullptr ? folders : "");
}

}  // namespace workbench
