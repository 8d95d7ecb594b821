#pragma once

#include <cuda.h>

// What our libcuda exports to our libcudarts beyond the driver API, on which they are built. Each
// library has its own C++ runtime, so no exception or container passes between them.
namespace workbench::runtime {

// The function that the program called, under whose name findings and lacks are reported.
struct Caller {
  const char* name = nullptr;
  const void* return_address = nullptr;
  // The runtime starts the driver and a context by itself, and has some error codes of its own.
  bool is_runtime = false;
};

// Names the thread's call while it lives, unless an outer one has done so.
class CallScope {
 public:
  explicit CallScope(const Caller& caller);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

 private:
  bool is_outermost_;
};

// Reports the current call as one that we lack, or the part of it that `part` names.
CUresult report_lack(const char* part);
CUresult sticky_error();
// Nothing for an error that is rare.
const char* error_text(int error);

CUresult use_primary_context();
// From now on the null stream is each thread's own. Only a capture can tell the difference.
void use_per_thread_streams();

// A fatbin is not sent until it is needed. A registered host function serves as a CUfunction.
CUmodule register_fatbin(const void* wrapper);
void register_function(CUmodule module, const void* host_function, const char* name);
void register_variable(CUmodule module, const void* host_variable, const char* name);
void register_managed_variable(CUmodule module, void** host_pointer, const char* name);
void unregister_fatbin(CUmodule module);
CUresult load_managed_variables(CUmodule module);
CUresult find_function(CUfunction* function, const void* host_function);
CUresult find_symbol(CUdeviceptr* address, size_t* size, const void* symbol);
// Reports a copy of `count` bytes from `offset` on, which a variable of `size` bytes does not have.
CUresult report_overrun(size_t size, size_t offset, size_t count);
// The function itself, if it was not registered.
const void* host_function_of(CUfunction function);

// As cuLaunchKernelEx, for <<< >>>, which drops the result.
CUresult launch_unchecked(const CUlaunchConfig* config, CUfunction function, void** arguments);
// The program has now been given that result.
void report_error_seen();

}  // namespace workbench::runtime
