#pragma once

#include <mutex>
#include <variant>

#include "base/worker.hpp"
#include "toolchain/step.hpp"

namespace workbench::toolchain {

// Programs that stay running, because they take longer to start than to answer.
// One is started when a thread finds none idle, and one that hangs or crashes is dropped.
class WorkerPool {
 public:
  WorkerPool(std::string stage, Command command)
      : stage_(std::move(stage)), command_(std::move(command)) {}

  // Gives the answer, or else how the worker ended.
  std::variant<Bytes, ProcessResult> exchange(ByteSpan request, double timeout_s);

  // Sends packed words, and expects a packed product.
  Product ask(const Words& request, double timeout_s);

 private:
  std::unique_ptr<Worker> take();

  std::string stage_;
  Command command_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace workbench::toolchain
