#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace workbench {

unsigned core_count() {
  static const unsigned count = [] {
    constexpr std::uint64_t most_jobs = 1024;
    if (const char* text = std::getenv("WORKBENCH_JOBS"))
      if (const auto jobs = parse_unsigned(text); jobs && *jobs > 0)
        return static_cast<unsigned>(std::min(*jobs, most_jobs));
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
      return static_cast<unsigned>(CPU_COUNT(&cores));
    return std::max(1U, std::thread::hardware_concurrency());
  }();
  return count;
}

namespace {

struct Loop {
  const std::size_t count;
  const std::function<void(std::size_t)>& body;
  const Loop* const outer;  // the one in whose body it runs
  std::atomic<std::size_t> next = 0;
  unsigned helpers = 0;  // under the pool's lock, as are the next two
  std::size_t failed_index = count;
  std::exception_ptr failure = nullptr;

  bool is_inside(const Loop* other) const {
    return outer == other || (outer != nullptr && outer->is_inside(other));
  }
};

thread_local const Loop* current_loop = nullptr;

// A thread that waits for its own loop helps only with loops inside that one. Any other work could
// need a lock that the thread holds.
class Pool {
 public:
  Pool() {
    for (unsigned i = 1; i < core_count(); ++i)
      std::thread([this] {
        std::unique_lock lock(mutex_);
        help(lock, nullptr);
      }).detach();
  }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    open_.push_back(&loop);
    changed_.notify_all();
    work(lock, loop);
    std::erase(open_, &loop);
    help(lock, &loop);
  }

 private:
  void work(std::unique_lock<std::mutex>& lock, Loop& loop) {
    lock.unlock();
    const Loop* before = std::exchange(current_loop, &loop);
    for (std::size_t index = loop.next++; index < loop.count; index = loop.next++) {
      try {
        throw_if_interrupted();
        loop.body(index);
      } catch (...) {
        loop.next = loop.count;
        const std::lock_guard guard(mutex_);
        if (index > loop.failed_index) continue;
        loop.failed_index = index;
        loop.failure = std::current_exception();
      }
    }
    current_loop = before;
    lock.lock();
  }

  // Until the helpers of `own` have left it; with no loop of its own, for ever.
  void help(std::unique_lock<std::mutex>& lock, const Loop* own) {
    while (own == nullptr || own->helpers > 0) {
      const auto found = std::ranges::find_if(open_, [&](const Loop* loop) {
        return loop->next < loop->count && loop->is_inside(own);
      });
      if (found == open_.end()) {
        changed_.wait(lock);
        continue;
      }
      Loop& loop = **found;
      ++loop.helpers;
      work(lock, loop);
      if (--loop.helpers == 0) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> open_;  // the outermost first
};

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  if (count <= 1) {
    throw_if_interrupted();
    if (count == 1) body(0);
    return;
  }
  static Pool& pool = *new Pool;  // its threads wait on it to the end of the process
  Loop loop{count, body, current_loop};
  pool.run(loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void parallel_for_pieces(std::size_t count, std::size_t piece,
                         const std::function<void(std::size_t, std::size_t)>& body) {
  parallel_for((count + piece - 1) / piece,
               [&](std::size_t i) { body(i * piece, std::min(count, (i + 1) * piece)); });
}

}  // namespace workbench
