#include <utility>

#include "cudart/api.hpp"

namespace workbench::cudart {
namespace {

constexpr struct {
  int error;
  const char* name;
} error_names[] = {
#include "error_names.inc"
};

thread_local cudaError_t last_error = cudaSuccess;
thread_local bool is_of_dropped_result = false;

cudaError_t show_last_error() {
  if (std::exchange(is_of_dropped_result, false)) runtime::report_error_seen();
  return last_error;
}

}  // namespace

cudaError_t note(CUresult status) {
  if (status == CUDA_SUCCESS) return cudaSuccess;
  is_of_dropped_result = false;
  return last_error = static_cast<cudaError_t>(status);
}

void note_dropped_result() { is_of_dropped_result = true; }

// The body of each generated stub.
int stub(const char* name);
int stub(const char* name) { return Api(name)(runtime::report_lack, nullptr); }

}  // namespace workbench::cudart

using namespace workbench;
using namespace workbench::cudart;

extern "C" {

cudaError_t cudaPeekAtLastError() { return show_last_error(); }

cudaError_t cudaGetLastError() {
  const cudaError_t error = show_last_error();
  if (runtime_error(error) != runtime::sticky_error()) last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) {
  for (const auto& row : error_names)
    if (row.error == error) return row.name;
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = runtime::error_text(error);
  return text != nullptr ? text : cudaGetErrorName(error);
}

}  // extern "C"
