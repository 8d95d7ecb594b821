#include "capture/link.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "capture/allocations.hpp"

namespace workbench::tracer {
namespace {

using capture::Order;

std::atomic<int> channel = -1;
std::atomic<bool> are_copies_wanted = false;
void* staging = nullptr;

void disconnect() { close(channel.exchange(-1)); }

// Calls `move` with what is left of the bytes, until there is nothing.
void move_all(std::span<u8> bytes, const auto& move) {
  while (!bytes.empty()) {
    const ssize_t count = move(bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      disconnect();
      throw Obstacle{"workbench has gone"};
    }
    bytes = bytes.subspan(count);
  }
}

void send_message(const Bytes& message) {
  Bytes framed = pack(message);
  move_all(framed, [](u8* data, u64 size) { return send(channel, data, size, MSG_NOSIGNAL); });
}

MessageReader receive_message() {
  const auto receive = [](u8* data, u64 size) { return recv(channel, data, size, 0); };
  u64 size = 0;
  move_all({reinterpret_cast<u8*>(&size), sizeof size}, receive);
  Bytes message(size);
  move_all(message, receive);
  return MessageReader(std::move(message));
}

Bytes carry_out(Order order, MessageReader& message, CUmodule module) {
  const std::string_view no_error;
  if (order == Order::allocations) return pack(no_error, live_allocations(Residence::any));
  if (order == Order::is_shared) {
    const auto address = message.take<u64>();
    unsigned is_managed = 0;
    cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    return pack(no_error, is_managed != 0 || residence_of(address) == Residence::host);
  }
  if (order == Order::variable) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    cuModuleGetGlobal(&address, &size, module, message.take<std::string>().c_str());
    return pack(no_error, Range{address, size});
  }
  const auto [address, size] = message.take<Range>();
  check(cuMemcpy(reinterpret_cast<CUdeviceptr>(staging), address, size));
  return pack(no_error);
}

}  // namespace

void check(CUresult result) {
  const char* name = "an unknown error";
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  throw Obstacle{std::string("the driver gave ") + name};
}

bool connect() {
  const char* path = std::getenv(capture::socket_variable);
  if (path == nullptr) return false;
  sockaddr_un address = {.sun_family = AF_UNIX};
  std::string_view(path).copy(address.sun_path, sizeof address.sun_path - 1);
  channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (::connect(channel, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return false;
  pthread_atfork(nullptr, nullptr, disconnect);
  MessageReader welcome = tell(pack(Event::hello, std::string_view(program_invocation_short_name)));
  const int file = open(welcome.take<std::string>().c_str(), O_RDWR | O_CLOEXEC);
  staging = mmap(nullptr, capture::staging_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  are_copies_wanted = welcome.take<bool>();
  return staging != MAP_FAILED;
}

bool is_connected() { return channel >= 0; }
bool wants_copies() { return are_copies_wanted; }
void stop_copies() { are_copies_wanted = false; }

MessageReader tell(const Bytes& event, const Scene& scene) {
  send_message(event);
  for (bool is_first = true;; is_first = false) {
    MessageReader message = receive_message();
    const auto order = message.take<Order>();
    if (order == Order::done) return message;
    Bytes answer;
    try {
      if (is_first) check(cuCtxSynchronize());
      if (is_first && scene.prepare) scene.prepare();
      answer = carry_out(order, message, scene.module);
    } catch (const Obstacle& obstacle) {
      answer = pack(obstacle.reason);
    }
    send_message(answer);
  }
}

}  // namespace workbench::tracer
