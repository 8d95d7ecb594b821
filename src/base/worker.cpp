#include "base/worker.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace workbench {
namespace {

bool send_all(int socket, ByteSpan bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes = bytes.subspan(count);
  }
  return true;
}

}  // namespace

bool Channel::send(ByteSpan message) {
  // A small message goes in one piece, so that the other end wakes once.
  const u64 size = message.size(), joined = std::min<u64>(size, 16384);
  Bytes head(sizeof size + joined);
  std::memcpy(head.data(), &size, sizeof size);
  std::ranges::copy(message.first(joined), head.data() + sizeof size);
  return send_all(socket_.get(), head) && send_all(socket_.get(), message.subspan(joined));
}

void Channel::shut_down() { shutdown(socket_.get(), SHUT_RDWR); }

bool Channel::read_exactly(std::span<u8> target, double deadline_s) {
  while (!target.empty()) {
    throw_if_interrupted();
    pollfd request = {socket_.get(), POLLIN};
    if (poll(&request, 1, 50) <= 0) {
      timed_out_ = now_s() > deadline_s;
      if (timed_out_) return false;
      continue;
    }
    const ssize_t count = read(socket_.get(), target.data(), target.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) target = target.subspan(count);
  }
  return true;
}

std::optional<Bytes> Channel::receive(double timeout_s) {
  const double deadline_s = now_s() + timeout_s;
  u64 size = 0;
  if (!read_exactly({reinterpret_cast<u8*>(&size), sizeof size}, deadline_s)) return std::nullopt;
  Bytes message(size);
  if (!read_exactly(message, deadline_s)) return std::nullopt;
  return message;
}

Worker::Worker(const Command& command, const std::vector<int>& further)
    : log_(memfd_create("worker-log", MFD_CLOEXEC)) {
  std::array<int, 2> ends = {};
  if (log_.get() < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error(command.arguments[0], "cannot connect to it: " + errno_text(),
                "raise the limit on open files (ulimit -n)");
  channel_.emplace(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  std::vector descriptors = {log_.get(), log_.get(), theirs.get()};
  descriptors.insert(descriptors.end(), further.begin(), further.end());
  child_.emplace(command, descriptors);
}

ProcessResult Worker::end() {
  ProcessResult result = child_->end();
  result.timed_out = channel_->timed_out();
  constexpr off_t tail_bytes = 8192;
  const off_t start = std::max<off_t>(0, lseek(log_.get(), 0, SEEK_END) - tail_bytes);
  result.err.resize(tail_bytes);
  result.err.resize(std::max<ssize_t>(0, pread(log_.get(), result.err.data(), tail_bytes, start)));
  return result;
}

}  // namespace workbench
