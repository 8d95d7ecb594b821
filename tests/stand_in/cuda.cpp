// A stand-in for libcuda.so.1, so that everything around a kernel is tested without a GPU.
//
// Device memory is host memory, and work is done as soon as it is queued. The cubin is ignored:
// the entry's name picks one of the behaviours in `run_kernel`, each of which takes
// (u32* out, const u32* in) and one thread an element. Every launch takes 2 us on a pretend clock.
//
// STAND_IN_GPUS is the number of GPUs (default 1), STAND_IN_SM their architecture (90), and
// STAND_IN_CUDA the newest CUDA that the driver serves (13000). While the file "crowded" has
// bytes, a process takes one of them, and does not get the addresses that it asks for.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using Graph = std::vector<std::function<void()>>;

constexpr int invalid_value = 1, out_of_memory = 2, no_device = 100, ecc_uncorrectable = 214,
              not_found = 500, illegal_address = 700;
constexpr u64 page_bytes = 65536, memory_bytes = u64{1} << 30;
constexpr u32 most_threads = 1024, most_shared_bytes = 227 * 1024;

struct Function {
  std::string name;
  u32 shared_bytes = 48 * 1024;
};

using Module = std::map<std::string, Function>;

int sticky_error = 0;
double clock_us = 0;
std::map<u64, u64> mapped;  // start and size
Graph* capturing = nullptr;
const volatile u32* gate_word = nullptr;
u32 gate_ticket = 0;

int setting(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : usual;
}

int gpu_count() { return setting("STAND_IN_GPUS", 1); }

bool takes_byte_of(const char* file) {
  std::error_code error;
  const u64 size = std::filesystem::file_size(file, error);
  return !error && size > 0 && truncate(file, static_cast<off_t>(size - 1)) == 0;
}

void store(u32* target, u32 value) {
  const auto address = reinterpret_cast<u64>(target);
  if (std::ranges::any_of(mapped, [&](auto range) { return address - range.first < range.second; }))
    *target = value;
  else
    sticky_error = illegal_address;
}

void run_kernel(const std::string& name, u32* out, const u32* in, u32 threads) {
  static std::map<std::string, u64> launches;
  const u64 launch = ++launches[name];
  clock_us += name == "slower" ? 2.02 : 2;
  if (name == "increment") {  // slower unless it gets zeros, as a kernel that sorts would be faster
    clock_us += out[0];
    ++out[0];
    return;
  }
  std::memcpy(out, in, threads * sizeof(u32));
  if (name == "overrun") store(out + threads, threads % 64 == 0 ? 0 : in[threads]);
  if (name == "underrun") store(out - 1, 0);
  if (name == "rarely_crashes" && launch % 500 == 0) sticky_error = illegal_address;
  if (name.starts_with("error_")) sticky_error = std::stoi(name.substr(6));
  if (name == "breaks_down" && launch == 50) sticky_error = ecc_uncorrectable;
  if (name == "chatty") std::puts("printed by a kernel"), std::fflush(stdout);
  if (name == "kills_driver") std::fputs("last words\n", stderr), _exit(3);
  if (name == "endless") {
    std::fclose(std::fopen("endless-started", "w"));
    while (true) pause();
  }
}

template <typename T>
int give(T* target, T value) {
  *target = value;
  return 0;
}

template <typename T>
int destroy(T* object) {
  delete object;
  return 0;
}

int copy(void* target, const void* source, u64 size) {
  if (sticky_error == 0) std::memcpy(target, source, size);
  return sticky_error;
}

}  // namespace

extern "C" {

int cuInit(u32) { return gpu_count() == 0 ? no_device : 0; }
int cuDriverGetVersion(int* version) { return give(version, setting("STAND_IN_CUDA", 13000)); }
int cuGetErrorName(int, const char** name) { return give(name, "CUDA_ERROR"); }
int cuGetErrorString(int, const char** text) { return give(text, "an error"); }
int cuDeviceGetCount(int* count) { return give(count, gpu_count()); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "Stand-in GPU %d", device) < 0;
}
int cuDeviceGetUuid(char* uuid, int device) { return give(uuid, static_cast<char>(device)); }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  const int sm = setting("STAND_IN_SM", 90);
  static std::map<int, int> values = {{13, 1'980'000}, {16, 132},     {38, 1 << 20},
                                      {75, sm / 10},   {76, sm % 10}, {102, 1}};
  return give(value, values[attribute]);
}
int cuDevicePrimaryCtxRetain(void**, int) { return 0; }
int cuCtxSetCurrent(void*) { return 0; }

int cuModuleLoadData(Module** module, const void*) { return give(module, new Module); }
int cuModuleUnload(Module* module) { return destroy(module); }
int cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return give(function, &module->try_emplace(name, Function{name}).first->second);
}
int cuModuleGetGlobal_v2(u64*, u64*, Module*, const char*) { return not_found; }
int cuFuncGetAttribute(u32* value, int attribute, Function*) {
  return give(value, attribute == 0 ? most_threads : 0);
}
int cuFuncSetAttribute(Function* function, int, u32 bytes) {
  return bytes > most_shared_bytes ? invalid_value : give(&function->shared_bytes, bytes);
}
int cuLaunchKernel(Function* function, u32 grid, u32, u32, u32 block, u32, u32, u32 shared_bytes,
                   void*, void**, void** packed) {
  if (block > most_threads || shared_bytes > function->shared_bytes) return invalid_value;
  u32** pointers = static_cast<u32**>(packed[1]);
  const auto work = [name = function->name, out = pointers[0], in = pointers[1],
                     threads = grid * block] { run_kernel(name, out, in, threads); };
  capturing != nullptr ? capturing->push_back(work) : work();
  return 0;
}

int cuMemGetInfo_v2(u64* free, u64* total) { return give(free, *total = memory_bytes); }
int cuMemAlloc_v2(u64* address, u64 size) {
  if (size > memory_bytes) return out_of_memory;
  *address = reinterpret_cast<u64>(std::aligned_alloc(256, size / 256 * 256 + 256));
  return give(&mapped[*address], size);
}
int cuMemFree_v2(void* address) {
  mapped.erase(reinterpret_cast<u64>(address));
  std::free(address);
  return 0;
}
int cuMemHostRegister_v2(void*, u64, u32) { return 0; }
int cuMemHostAlloc(char** memory, u64 size, u32) { return give(memory, new char[size]); }
int cuMemFreeHost(const char* memory) {
  delete[] memory;
  return 0;
}
int cuMemHostGetDevicePointer_v2(void** address, void* memory, u32) {
  return give(address, memory);
}
int cuMemcpyHtoDAsync_v2(void* to, void* from, u64 size, void*) { return copy(to, from, size); }
int cuMemcpyDtoHAsync_v2(void* to, void* from, u64 size, void*) { return copy(to, from, size); }
int cuMemcpyDtoDAsync_v2(void* to, void* from, u64 size, void*) { return copy(to, from, size); }
int cuMemsetD32Async(u32* target, u32 value, u64 count, void*) {
  std::fill_n(target, count, value);
  return 0;
}

int cuMemGetAllocationGranularity(u64* size, const void*, int) { return give(size, page_bytes); }
int cuMemAddressReserve(void** address, u64 size, u64, void* wanted, u64) {
  static const bool is_crowded = takes_byte_of("crowded");
  return give(address, mmap(is_crowded ? nullptr : wanted, size, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
int cuMemAddressFree(void* address, u64 size) { return munmap(address, size); }
int cuMemCreate(u64*, u64 size, const void*, u64) {
  return size > memory_bytes ? out_of_memory : 0;
}
int cuMemMap(u64 address, u64 size, u64, u64, u64) { return give(&mapped[address], size); }
int cuMemUnmap(u64 address, u64) { return mapped.erase(address) == 1 ? 0 : invalid_value; }
int cuMemSetAccess(void* address, u64 size, const void*, u64) {
  return mprotect(address, size, PROT_READ | PROT_WRITE);
}

int cuStreamCreate(void**, u32) { return 0; }
int cuStreamSynchronize(void*) { return sticky_error; }
int cuStreamWaitValue32_v2(void*, const u32* word, u32 ticket, u32) {
  gate_word = word;
  return give(&gate_ticket, ticket);
}
int cuStreamBeginCapture_v2(void*, int) { return give(&capturing, new Graph); }
int cuStreamEndCapture(void*, Graph** graph) {
  *graph = capturing;
  return give<Graph*>(&capturing, nullptr);
}
int cuGraphDestroy(Graph* graph) { return destroy(graph); }
int cuGraphInstantiateWithFlags(Graph** copy, Graph* graph, u64) {
  return give(copy, new Graph(*graph));
}
int cuGraphExecDestroy(Graph* graph) { return destroy(graph); }
int cuGraphUpload(Graph*, void*) { return 0; }
int cuGraphLaunch(Graph* graph, void*) {
  // As in the real driver, a long graph fills the queue, and the call waits for the GPU.
  while (graph->size() > 1000 && *gate_word < gate_ticket) usleep(1000);
  for (const auto& work : *graph) work();
  return 0;
}
int cuEventCreate(double** event, u32) { return give(event, new double); }
int cuEventDestroy_v2(double* event) { return destroy(event); }
int cuEventRecord(double* event, void*) { return give(event, clock_us); }
int cuEventElapsedTime(float* ms, const double* start, const double* stop) {
  return give(ms, static_cast<float>((*stop - *start) / 1e3));
}
}
