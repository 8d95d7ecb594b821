#include "gpu/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "device/device.hpp"

namespace workbench::gpu::cu {
namespace {

using device::Fault;

struct Library {
  void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  std::string error = handle == nullptr ? dlerror() : "";
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

Function<int*> cuda_version{"cuDriverGetVersion"};
Function<Result, const char**> error_name{"cuGetErrorName"};
Function<Result, const char**> error_text{"cuGetErrorString"};

Fault fault_for(Result result, const char* symbol) {
  switch (result) {
    case Result::illegal_address:
      return {Fault::Kind::crash, "out of bounds: it read or wrote outside every buffer",
              Fault::Cause::out_of_bounds};
    case Result::misaligned_address:
      return {Fault::Kind::crash, "it read or wrote at a misaligned address",
              Fault::Cause::misaligned};
    case Result::assertion_failed:
      return {Fault::Kind::crash, "an assertion failed", Fault::Cause::assertion};
    case Result::hardware_stack_error:
    case Result::illegal_instruction:
    case Result::invalid_address_space:
    case Result::invalid_pc:
    case Result::tensor_memory_leak: return {Fault::Kind::crash, describe(result)};
    case Result::launch_failed:
      return {Fault::Kind::crash, "it trapped or faulted: " + describe(result)};
    case Result::launch_timeout: return {Fault::Kind::timeout, "the display's watchdog ended it"};
    case Result::invalid_image:
    case Result::no_binary_for_gpu:
    case Result::invalid_ptx:
    case Result::unsupported_ptx_version:
    case Result::invalid_source:
    case Result::shared_object_symbol_not_found:
    case Result::shared_object_init_failed:
      return {Fault::Kind::unsupported, fmt::format("driver {} does not accept the cubin: {}: {}",
                                                    driver_version(), symbol, describe(result))};
    case Result::not_supported:
      return {Fault::Kind::unsupported, fmt::format("{}: {}", symbol, describe(result))};
    case Result::cooperative_launch_too_large:
    case Result::invalid_value:
    case Result::out_of_memory:
    case Result::launch_out_of_resources:
    case Result::invalid_cluster_size:
      return {Fault::Kind::refused, fmt::format("{}: {}", symbol, describe(result))};
    default:  // Only the errors above are documented as a kernel's doing.
      return {Fault::Kind::machine,
              fmt::format("the card or its driver failed: {}: {}", symbol, describe(result))};
  }
}

}  // namespace

std::optional<std::string> load_library() {
  if (library().handle != nullptr) return std::nullopt;
  if (contains(library().error, "No such file"))
    return "NVIDIA's driver is not installed (libcuda.so.1 was not found)";
  return "NVIDIA's driver cannot be loaded: " + library().error;
}

void* find_symbol(const char* symbol) {
  void* address = dlsym(library().handle, symbol);
  if (address == nullptr)
    throw Fault(Fault::Kind::unsupported,
                fmt::format("the driver lacks {}; install version 525 or later", symbol));
  return address;
}

std::string driver_version() {
  int version = 0;
  cuda_version(&version);
  std::string cuda = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  // The API has no call for the release, but the library's file is named libcuda.so.RELEASE.
  Dl_info place = {};
  std::error_code ignored;
  if (dladdr(cuda_version.address, &place) == 0) return cuda;
  const std::string file = fs::canonical(place.dli_fname, ignored).filename();
  constexpr std::string_view prefix = "libcuda.so.";
  if (!file.starts_with(prefix) || file.size() < prefix.size() + 4) return cuda;
  return fmt::format("{} ({})", file.substr(prefix.size()), cuda);
}

u32 cuda_major() {
  int version = 0;
  cuda_version(&version);
  return version / 1000;
}

std::string describe(Result result) {
  const char *name = nullptr, *text = nullptr;
  if (error_name.attempt(result, &name) != Result::success ||
      error_text.attempt(result, &text) != Result::success)
    return fmt::format("CUDA error {}", static_cast<int>(result));
  return fmt::format("{} ({})", text, name);
}

void check(Result result, const char* symbol) {
  if (result != Result::success) throw fault_for(result, symbol);
}

int attribute_of(int device, DeviceAttribute attribute) {
  int value = 0;
  device_attribute(&value, attribute, device);
  return value;
}

}  // namespace workbench::gpu::cu
