#include "base/janitor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <mutex>
#include <set>

#include "base/worker.hpp"

namespace workbench::janitor {
namespace {

bool is_enabled = false;

// A message is '+' or '-', then a folder's absolute path or a process group's number.
class Connection {
 public:
  Connection() {
    std::array<int, 2> ends = {};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    channel_.emplace(Descriptor(ends[0]));
    const Descriptor theirs(ends[1]), nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    pid_ = spawn({.arguments = {"/proc/self/exe", subcommand}},
                 {nowhere.get(), nowhere.get(), theirs.get()});
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    channel_.reset();
    if (pid_ > 0) waitpid(pid_, nullptr, 0);
  }

  void send(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (channel_) channel_->send(bytes_of(message));
  }

 private:
  std::mutex mutex_;
  std::optional<Channel> channel_;
  int pid_ = -1;
};

void tell(const std::string& message) {
  if (!is_enabled) return;
  static Connection connection;
  connection.send(message);
}

}  // namespace

void enable() { is_enabled = true; }

void watch_folder(const std::string& path) { tell("+" + path); }
void forget_folder(const std::string& path) { tell("-" + path); }
void watch_process_group(int id) { tell("+" + std::to_string(id)); }
void forget_process_group(int id) { tell("-" + std::to_string(id)); }

void serve() {
  prctl(PR_SET_NAME, "wb-janitor");  // so that `killall workbench` spares it
  Channel channel{Descriptor(Worker::channel_descriptor)};
  std::set<std::string> left;
  while (const auto message = channel.receive(HUGE_VAL)) {
    const std::string item(text_of(*message).substr(1));
    if (message->front() == '+')
      left.insert(item);
    else
      left.erase(item);
  }
  for (const std::string& item : left)
    if (!item.starts_with('/')) kill(-std::stoi(item), SIGKILL);
  // A compiler that is being killed can still finish a write.
  if (!left.empty()) usleep(100'000);
  std::error_code ignored;
  for (const std::string& item : left)
    if (item.starts_with('/')) fs::remove_all(item, ignored);
}

}  // namespace workbench::janitor
