#pragma once

#include <cuda_runtime_api.h>

#include <bit>
#include <type_traits>

#include "core.hpp"

// CUDA 13 gave some plain names to what CUDA 12 calls _v2.
#if CUDART_VERSION >= 13000
#define V2_BEFORE_13(name) name
#else
#define V2_BEFORE_13(name) name##_v2
#endif

// The runtime API, put in terms of the driver's. Both have the same handles, the same numbers for
// errors, flags and attributes, and the same layout for most structs.
namespace workbench::cudart {

template <typename T>
concept PointerToStruct = requires(T pointer) {
  pointer + 1;  // not a handle, whose struct is incomplete
  requires std::is_class_v<std::remove_pointer_t<T>>;
};

// An argument as the driver's type for the same thing.
template <typename To, typename From>
To convert(const From& value) {
  if constexpr (std::is_convertible_v<const From&, To>) {
    return value;
  } else {
    if constexpr (PointerToStruct<To> && PointerToStruct<From>)
      static_assert(sizeof(*To()) == sizeof(*value));
    return std::bit_cast<To>(value);
  }
}

// Keeps an error as the thread's last.
cudaError_t note(CUresult status);

// `Api()(function, arguments...)` calls it in the name of the runtime function that says so.
class Api {
 public:
  explicit Api(const char* name = __builtin_FUNCTION(),
               const void* return_address = __builtin_return_address(0))
      : scope_({name, return_address, true}) {}

  template <typename... Parameters, typename... Arguments>
  cudaError_t operator()(CUresult (*function)(Parameters...), const Arguments&... arguments) const {
    return note(function(convert<Parameters>(arguments)...));
  }

 private:
  runtime::CallScope scope_;
};

// The thread's last error is that of a launch whose result the program did not get.
void note_dropped_result();

inline CUresult runtime_error(cudaError_t error) { return static_cast<CUresult>(error); }

}  // namespace workbench::cudart
