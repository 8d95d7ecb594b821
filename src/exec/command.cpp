#include "exec/command.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <list>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace workbench::exec {
namespace {

Descriptor listen_at(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (path.copy(address.sun_path, sizeof address.sun_path - 1) < path.size())
    throw Error(path, "that path is too long for a socket", "set TMPDIR to a shorter one");
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    throw Error(path, "cannot listen there: " + errno_text(), "set TMPDIR to a local folder");
  return listener;
}

// A process and the thread that serves it.
class Client final : public Connection {
 public:
  Client(Descriptor socket, const Service& service)
      : pid_(peer_of(socket)), channel_(std::move(socket)), thread_([&] { serve(service); }) {}
  ~Client() override { finish(); }

  std::optional<MessageReader> receive() override {
    idle_since_s_ = now_s();
    std::optional<Bytes> message = channel_.receive(HUGE_VAL);
    idle_since_s_ = HUGE_VAL;
    return message ? std::optional(MessageReader(std::move(*message))) : std::nullopt;
  }
  void send(ByteSpan message) override { channel_.send(message); }
  int pid() const override { return pid_; }

  double idle_since_s() const { return idle_since_s_; }
  bool has_ended() const { return has_ended_; }
  std::exception_ptr finish() {
    channel_.shut_down();
    if (thread_.joinable()) thread_.join();
    return error_;
  }

 private:
  static int peer_of(const Descriptor& socket) {
    ucred peer = {};
    socklen_t size = sizeof peer;
    getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
  }

  void serve(const Service& service) {
    try {
      service.serve(*this);
    } catch (const Interrupted&) {
      // The command's own loop sees that too.
    } catch (...) {
      error_ = std::current_exception();
    }
    idle_since_s_ = now_s();
    has_ended_ = true;
  }

  int pid_;
  Channel channel_;
  std::atomic<double> idle_since_s_ = HUGE_VAL;
  std::atomic<bool> has_ended_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace

ProcessResult run_served(Command command, const Service& service) {
  constexpr int poll_ms = 5;
  const TempFolder folder(TempFolder::Name::plain);
  const Descriptor listener = listen_at(folder / "socket");
  command.environment.push_back(
      fmt::format("{}={}", service.socket_variable, (folder / "socket").string()));
  command.shares_input = true;
  std::fflush(nullptr);

  std::list<Client> clients;
  Child child(command, {});
  double active_s = now_s();
  std::exception_ptr error;
  bool timed_out = false;
  while (!child.has_ended() && !interrupted() && !timed_out && !error &&
         !(service.should_stop && service.should_stop())) {
    if (pollfd request = {listener.get(), POLLIN}; poll(&request, 1, poll_ms) > 0)
      if (Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
          socket.get() >= 0)
        clients.emplace_back(std::move(socket), service);
    clients.remove_if([&](Client& client) {
      active_s = std::max(active_s, std::min(client.idle_since_s(), now_s()));
      if (!client.has_ended()) return false;
      if (!error) error = client.finish();
      return true;
    });
    timed_out = now_s() - active_s > service.idle_timeout_s;
  }
  ProcessResult result = child.end();
  result.timed_out = timed_out;
  result.elapsed_s = now_s() - active_s;
  for (Client& client : clients)
    if (const std::exception_ptr own = client.finish(); !error) error = own;
  if (error) std::rethrow_exception(error);
  return result;
}

}  // namespace workbench::exec
