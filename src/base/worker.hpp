#pragma once

#include <optional>

#include "base/process.hpp"

namespace workbench {

// One end of a socket that carries messages: a u64 length, then that many bytes.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // False where the other end has gone.
  bool send(ByteSpan message);
  // Nothing where the other end has gone or the time ran out. Throws Interrupted on Ctrl-C.
  std::optional<Bytes> receive(double timeout_s);
  // Ends a wait in another thread.
  void shut_down();
  bool timed_out() const { return timed_out_; }

 private:
  bool read_exactly(std::span<u8> target, double deadline_s);

  Descriptor socket_;
  bool timed_out_ = false;
};

// A program that stays running and answers messages on its descriptor 3. It is killed with this
// object, and should itself exit when that socket closes.
class Worker {
 public:
  static constexpr int channel_descriptor = 3;

  // `further` descriptors become its 4, 5 and so on. Here they must have higher numbers than that.
  explicit Worker(const Command& command, const std::vector<int>& further = {});

  Channel& channel() { return *channel_; }
  // Kills it if need be. `err` holds the end of what it printed on either stream.
  ProcessResult end();

 private:
  Descriptor log_;
  std::optional<Channel> channel_;
  std::optional<Child> child_;
};

}  // namespace workbench
