#include "driver/entry.hpp"

#include <pthread.h>

#include <unordered_set>
#include <utility>

#include "driver/connection.hpp"
#include "driver/context.hpp"

namespace workbench::driver {
namespace {

using Objects = std::unordered_set<Object*>;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
thread_local bool holds_mutex = false;
thread_local runtime::Caller current_caller;
u64 last_id = 0;

// Takes or gives up the mutex while it lives.
class Holding {
 public:
  explicit Holding(bool holds) : held_(holds_mutex) { hold(holds); }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() { hold(held_); }

 private:
  static void hold(bool holds) {
    if (std::exchange(holds_mutex, holds) == holds) return;
    (holds ? pthread_mutex_lock : pthread_mutex_unlock)(&mutex);
  }

  bool held_;
};

}  // namespace

void fail(CUresult status) { throw Failure{status}; }

void lack(const char* part) {
  connect();
  ask(Request::lacks, call_name() + (part != nullptr ? std::string(" with ") + part : ""));
  fail(CUDA_ERROR_NOT_SUPPORTED);
}

// The body of each generated stub.
int stub(const char* name);
int stub(const char* name) {
  return at_any_time([] { lack(nullptr); }, name);
}

const runtime::Caller& caller() { return current_caller; }

CUresult error_for_caller(int runtime_error, CUresult driver_error) {
  return current_caller.is_runtime ? static_cast<CUresult>(runtime_error) : driver_error;
}

void call_unlocked(CUhostFn function, void* data) {
  const Holding unlocked(false);
  const runtime::Caller outer = std::exchange(current_caller, {});
  function(data);
  current_caller = outer;
}

void renew_lock_after_fork() {
  if (!holds_mutex) pthread_mutex_init(&mutex, nullptr);
}

CUresult enter(Needs needs, const runtime::Caller& from, void (*body)(const void*),
               const void* closure) {
  const runtime::CallScope scope(from);
  const Holding lock(true);
  try {
    if (needs != Needs::nothing) {
      require(current_caller.is_runtime || has_tried_to_connect(), CUDA_ERROR_NOT_INITIALIZED);
      connect();
    }
    if (needs == Needs::context) {
      require(runtime::sticky_error() == CUDA_SUCCESS, runtime::sticky_error());
      current_context();
    }
    body(closure);
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const std::logic_error&) {
    return CUDA_ERROR_UNKNOWN;
  }
}

Object::Object() : id(++last_id) { lasting<Objects>().insert(this); }
Object::~Object() { lasting<Objects>().erase(this); }

Object* find_object(const void* handle) {
  auto* object = static_cast<Object*>(const_cast<void*>(handle));
  return lasting<Objects>().contains(object) ? object : nullptr;
}

std::vector<Object*> all_objects() {
  return {lasting<Objects>().begin(), lasting<Objects>().end()};
}

}  // namespace workbench::driver

namespace workbench::runtime {

CallScope::CallScope(const Caller& caller) : is_outermost_(driver::current_caller.name == nullptr) {
  if (is_outermost_) driver::current_caller = caller;
}

CallScope::~CallScope() {
  if (is_outermost_) driver::current_caller = {};
}

CUresult report_lack(const char* part) {
  return driver::at_any_time([&] { driver::lack(part); });
}

}  // namespace workbench::runtime
