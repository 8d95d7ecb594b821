#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "core.hpp"
#include "lasting.hpp"

// How a call enters the library. All else runs under the one lock that is taken here, and reports
// an error by throwing a Failure, which becomes the call's result.
namespace workbench::driver {

struct Failure {
  CUresult status;
};

[[noreturn]] void fail(CUresult status);
[[noreturn]] void lack(const char* part);

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) fail(otherwise);
}

// What a pointer from the program points to.
template <typename T>
T& at(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

template <typename T, typename Value>
void set_if_wanted(T* pointer, const Value& value) {
  if (pointer != nullptr) *pointer = value;
}

const runtime::Caller& caller();
// The runtime's code for an error if the runtime is calling, and else the driver's.
CUresult error_for_caller(int runtime_error, CUresult driver_error);
// Runs a function of the program's, during which other threads may call.
void call_unlocked(CUhostFn function, void* data);
void renew_lock_after_fork();

enum class Needs { nothing, device, context };

CUresult enter(Needs needs, const runtime::Caller& from, void (*body)(const void*),
               const void* closure);

template <Needs needs>
struct Entry {
  template <typename Body>
  CUresult operator()(const Body& body, const char* name = __builtin_FUNCTION(),
                      const void* return_address = __builtin_return_address(0)) const {
    const auto call = [](const void* closure) { (*static_cast<const Body*>(closure))(); };
    return enter(needs, {name, return_address}, call, &body);
  }
};

inline constexpr Entry<Needs::nothing> at_any_time;
inline constexpr Entry<Needs::device> with_device;
// These fail with the sticky error, once there is one.
inline constexpr Entry<Needs::context> with_context;

// What a handle points to. The living ones are listed, so that a bad handle is an error.
class Object {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  const u64 id;
  CUcontext owner = nullptr;  // with which it is destroyed
};

Object* find_object(const void* handle);
std::vector<Object*> all_objects();

template <typename T>
T* try_find(const void* handle) {
  return dynamic_cast<T*>(find_object(handle));
}

template <typename T>
T& find(const void* handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
  T* object = try_find<T>(handle);
  if (object == nullptr) fail(otherwise);
  return *object;
}

template <typename T>
typename T::Handle handle_of(T& object) {
  return reinterpret_cast<typename T::Handle>(static_cast<Object*>(&object));
}

}  // namespace workbench::driver
