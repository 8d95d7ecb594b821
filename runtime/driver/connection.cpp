#include "driver/connection.hpp"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "driver/module.hpp"

namespace workbench::driver {
namespace {

constexpr int unbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

bool has_tried = false;
CUresult broken = CUDA_SUCCESS;
std::atomic<CUresult> sticky = CUDA_SUCCESS;
int channel = -1, memory_file = -1;
u8* staging = nullptr;

[[noreturn]] void give_up(CUresult status, const std::string& cause) {
  std::fprintf(stderr, "workbench: %s\n", cause.c_str());
  broken = status;
  fail(status);
}

[[noreturn]] void fail_to_start(const std::string& step) {
  const char* cause = std::strerror(errno);
  give_up(CUDA_ERROR_NO_DEVICE, "cannot " + step + ": " + cause);
}

[[noreturn]] void lose_server() {
  give_up(CUDA_ERROR_DEVICE_UNAVAILABLE, "the emulator is gone, so every CUDA call will fail");
}

void send_message(const Bytes& message) {
  const Bytes framed = pack(message);
  for (u64 done = 0; done < framed.size();) {
    const ssize_t count = send(channel, &framed[done], framed.size() - done, MSG_NOSIGNAL);
    if (count > 0)
      done += count;
    else if (errno != EINTR)
      lose_server();
  }
}

// Nothing follows a reply, so one read may ask for more than there is, and mostly gets it all.
Bytes receive_message() {
  Bytes bytes(256);
  u64 length = 0;
  for (u64 done = 0; done < sizeof length + length;) {
    const ssize_t count = recv(channel, &bytes[done], bytes.size() - done, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) lose_server();
    done += count;
    if (done < sizeof length) continue;
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.resize(sizeof length + length);
  }
  bytes.erase(bytes.begin(), bytes.begin() + sizeof length);
  return bytes;
}

void open_channel() {
  const char* path = std::getenv(exec::socket_variable);
  if (path == nullptr)
    give_up(CUDA_ERROR_NO_DEVICE,
            std::string(exec::socket_variable) +
                " is not set: this libcuda works only under `workbench exec`");
  sockaddr_un address = {.sun_family = AF_UNIX};
  std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  while (::connect(channel, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    if (errno != EINTR) fail_to_start(std::string("reach the emulator at ") + path);
}

void reserve_arena() {
  void* start = reinterpret_cast<void*>(exec::arena_start);
  void* given = mmap(start, exec::arena_bytes, PROT_NONE, unbacked, -1, 0);
  if (given == start) return;
  if (given != MAP_FAILED) {
    munmap(given, exec::arena_bytes);
    errno = EADDRINUSE;
  }
  fail_to_start("reserve addresses for the device's memory");
}

void map_staging_area() {
  memory_file = open(welcome().memory_file.c_str(), O_RDWR | O_CLOEXEC);
  if (memory_file < 0) fail_to_start("open " + welcome().memory_file);
  void* area =
      mmap(nullptr, exec::staging_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file, 0);
  if (area == MAP_FAILED) fail_to_start("map " + welcome().memory_file);
  staging = static_cast<u8*>(area);
}

void disown_in_child() {
  renew_lock_after_fork();
  close(std::exchange(channel, -1));
  close(std::exchange(memory_file, -1));
  broken = CUDA_ERROR_NOT_INITIALIZED;
}

// PyTorch would get a long way before it first asked for cuBLAS.
void refuse_torch() {
  const char* path = nullptr;
  const auto look = [](dl_phdr_info* library, size_t, void* found) {
    if (!std::string_view(library->dlpi_name).ends_with("/libtorch_cuda.so")) return 0;
    *static_cast<const char**>(found) = library->dlpi_name;
    return 1;
  };
  if (dl_iterate_phdr(look, static_cast<void*>(&path)) != 0) exit_for_closed_code(path);
}

}  // namespace

void connect() {
  require(broken == CUDA_SUCCESS, broken);
  if (std::exchange(has_tried, true)) return;
  open_channel();
  pthread_atfork(nullptr, nullptr, disown_in_child);
  try {
    ask(Request::hello, std::string(program_invocation_short_name),
        first_registered_fatbin())(lasting<exec::Welcome>());
  } catch (const Failure& failure) {
    broken = failure.status;
    throw;
  }
  refuse_torch();
  reserve_arena();
  map_staging_area();
}

bool has_tried_to_connect() { return has_tried; }

const exec::Welcome& welcome() { return lasting<exec::Welcome>(); }

MessageReader exchange(const Bytes& request) {
  require(broken == CUDA_SUCCESS, broken);
  send_message(request);
  MessageReader reply(receive_message());
  const auto head = reply.take<exec::ReplyHead>();
  if (!head.printed.empty()) std::fwrite(head.printed.data(), 1, head.printed.size(), stdout);
  sticky = static_cast<CUresult>(head.sticky);
  if (head.error == exec::Status::invalid_configuration)
    fail(error_for_caller(static_cast<int>(head.error), CUDA_ERROR_INVALID_VALUE));
  require(head.error == exec::Status::success, static_cast<CUresult>(head.error));
  return reply;
}

std::string call_name() {
  const std::string_view name = caller().name;
  return std::string(name.substr(0, name.find("_v")));
}

exec::Call call_site() {
  struct Walk {
    exec::Call call;
    u32 depth = 0;
  } walk{{.name = call_name(), .stack = {reinterpret_cast<u64>(caller().return_address)}}};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& [call, depth] = *static_cast<Walk*>(data);
    const u64 address = _Unwind_GetIP(frame);
    // The frames before the caller's are ours.
    if (depth > 0 || address == call.stack[0]) call.stack[depth++] = address;
    return depth < call.stack.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &walk);
  return walk.call;
}

void exit_for_closed_code(const std::string& path) {
  at_any_time([&] {
    connect();
    ask(Request::closed, path);
  });
  std::fflush(nullptr);
  _exit(2);
}

u8* staging_area() { return staging; }

void map_to_host(const exec::Allocation& allocation) {
  require(mmap(reinterpret_cast<void*>(allocation.address), allocation.size, PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_FIXED, memory_file, allocation.file_offset) != MAP_FAILED,
          CUDA_ERROR_OUT_OF_MEMORY);
}

void unmap_from_host(u64 address, u64 size) {
  require(mmap(reinterpret_cast<void*>(address), size, PROT_NONE, unbacked | MAP_FIXED, -1, 0) !=
              MAP_FAILED,
          CUDA_ERROR_OPERATING_SYSTEM);
}

}  // namespace workbench::driver

CUresult workbench::runtime::sticky_error() { return driver::sticky; }
