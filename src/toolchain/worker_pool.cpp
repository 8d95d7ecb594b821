#include "toolchain/worker_pool.hpp"

#include "base/clock.hpp"

namespace workbench::toolchain {

std::unique_ptr<Worker> WorkerPool::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return std::make_unique<Worker>(command_);
  }
  auto worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

std::variant<Bytes, ProcessResult> WorkerPool::exchange(ByteSpan request, double timeout_s) {
  const double start_s = now_s();
  auto worker = take();
  std::optional<Bytes> answer;
  if (worker->channel().send(request)) answer = worker->channel().receive(timeout_s);
  if (!answer) {
    ProcessResult process = worker->end();
    process.elapsed_s = now_s() - start_s;
    return process;
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(worker));
  return std::move(*answer);
}

Product WorkerPool::ask(const Words& request, double timeout_s) {
  const auto answer = exchange(pack_words(request), timeout_s);
  if (const auto* process = std::get_if<ProcessResult>(&answer))
    return failure_of(stage_, *process);
  Product product = unpack_product(std::get<Bytes>(answer));
  product.stage = stage_;
  if (is_python_refusal(product.error)) product.failure = Failure::rejected;
  if (!product.error.empty()) product.error = stage_ + " failed: " + excerpt(product.error);
  return product;
}

}  // namespace workbench::toolchain
