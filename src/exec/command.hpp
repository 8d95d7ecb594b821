#pragma once

#include <functional>

#include "base/message.hpp"
#include "base/worker.hpp"

// Runs the user's command, and serves each of its processes that connects.
namespace workbench::exec {

// One such process.
class Connection {
 public:
  virtual ~Connection() = default;
  // Nothing once it has gone.
  virtual std::optional<MessageReader> receive() = 0;
  virtual void send(ByteSpan message) = 0;
  virtual int pid() const = 0;
};

struct Service {
  std::string socket_variable;
  // For a command none of whose processes has asked for anything in that time.
  double idle_timeout_s = 0;
  // Called on a thread of its own for each. What it throws ends the command, and is thrown again.
  std::function<void(Connection&)> serve;
  std::function<bool()> should_stop;  // may be null
};

// The command has our standard streams. What it leaves running is killed when it ends, and all of
// it after Ctrl-C.
ProcessResult run_served(Command command, const Service& service);

}  // namespace workbench::exec
