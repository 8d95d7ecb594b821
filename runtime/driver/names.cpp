#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>

#include "driver/connection.hpp"

// Errors and functions by name.
namespace workbench::driver {
namespace {

struct ErrorText {
  int error;
  const char* text;
};

constexpr ErrorText error_names[] = {
#include "error_names.inc"
};

constexpr ErrorText error_texts[] = {
    {0, "no error"},
    {1, "invalid argument"},
    {2, "out of memory"},
    {3, "initialization error"},
    {4, "driver shutting down"},
    {9, "invalid configuration argument"},
    {12, "invalid pitch argument"},
    {13, "invalid device symbol"},
    {17, "invalid device pointer"},
    {21, "invalid copy direction for memcpy"},
    {35, "CUDA driver version is insufficient for CUDA runtime version"},
    {46, "CUDA-capable device(s) is/are busy or unavailable"},
    {52, "__global__ function call is not configured"},
    {98, "invalid device function"},
    {100, "no CUDA-capable device is detected"},
    {101, "invalid device ordinal"},
    {200, "device kernel image is invalid"},
    {201, "invalid device context"},
    {209, "no kernel image is available for execution on the device"},
    {215, "limit is not supported on this architecture"},
    {217, "peer access is not supported between these two devices"},
    {218, "a PTX JIT compilation failed"},
    {301, "file not found"},
    {304, "OS call failed or operation not supported on this OS"},
    {400, "invalid resource handle"},
    {401, "the operation cannot be performed in the present state"},
    {500, "named symbol not found"},
    {600, "device not ready"},
    {700, "an illegal memory access was encountered"},
    {701, "too many resources requested for launch"},
    {702, "the launch timed out and was terminated"},
    {705, "peer access has not been enabled"},
    {709, "context is destroyed"},
    {710, "device-side assert triggered"},
    {712, "part or all of the requested memory range is already mapped"},
    {713, "pointer does not correspond to a registered memory region"},
    {715, "an illegal instruction was encountered"},
    {716, "misaligned address"},
    {719, "unspecified launch failure"},
    {720, "too many blocks in cooperative launch"},
    {800, "operation not permitted"},
    {801, "operation not supported"},
    {900, "operation not permitted when stream is capturing"},
    {901, "operation failed due to a previous error during capture"},
    {902, "operation would result in a merge of separate capture sequences"},
    {903, "capture was not ended in the same stream as it began"},
    {904, "capturing stream has unjoined work"},
    {905, "dependency created on uncaptured work in another stream"},
    {906, "operation would make the legacy stream depend on a capturing blocking stream"},
    {907, "operation not permitted on an event last recorded in a capturing stream"},
    {912, "a kernel launch error has occurred due to cluster misconfiguration"},
    {999, "unknown error"},
};

// A function has a row for each CUDA version that changed it. The second is its _v2, and so on.
constexpr struct {
  const char* name;
  int cuda_version;
} versions[] = {
#include "versions.inc"
};

const char* text_in(std::span<const ErrorText> table, int error) {
  for (const ErrorText& row : table)
    if (row.error == error) return row.text;
  return nullptr;
}

void* own_symbol(const std::string& name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name.c_str()) : nullptr;
}

std::string file_that_holds(const void* address) {
  Dl_info info = {};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 &&
      object->l_name[0] != '\0')
    return object->l_name;
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(readlink("/proc/self/exe", path.data(), path.size()), 0));
  return path;
}

// These use the driver if there is one, and work as well without.
bool is_compiler(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return file.starts_with("libnvrtc") || file.starts_with("libnvJitLink");
}

}  // namespace
}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

const char* runtime::error_text(int error) { return text_in(error_texts, error); }

extern "C" {

CUresult cuGetErrorName(CUresult error, const char** name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = text_in(error_names, error);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  const CUresult status = cuGetErrorName(error, text);
  const char* common = runtime::error_text(error);
  if (status == CUDA_SUCCESS && common != nullptr) *text = common;
  return status;
}

// It takes no lock, because dlsym takes the loader's, under which libraries register their code.
CUresult cuGetProcAddress(const char* name, void** function, int cuda_version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* outcome) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  int known = 0, reached = 0;
  for (const auto& row : versions) {
    if (std::strcmp(row.name, name) != 0) continue;
    ++known;
    if (row.cuda_version <= cuda_version) ++reached;
  }
  const std::string symbol = name + (reached > 1 ? "_v" + std::to_string(reached) : "");
  *function = reached > 0 ? own_symbol(symbol) : nullptr;
  if (*function == nullptr) {
    set_if_wanted(outcome, known > reached ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                           : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
  }
  if ((flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0)
    if (void* twin = own_symbol(symbol + "_ptsz")) *function = twin;
  set_if_wanted(outcome, CU_GET_PROC_ADDRESS_SUCCESS);
  return CUDA_SUCCESS;
}

// NVIDIA's own runtime and libraries start by asking for tables that are not documented.
CUresult cuGetExportTable(const void** table, const CUuuid*) {
  const std::string path = file_that_holds(__builtin_return_address(0));
  if (!is_compiler(path)) exit_for_closed_code(path);
  set_if_wanted(table, nullptr);
  return CUDA_ERROR_NOT_FOUND;
}

}  // extern "C"
