#include "gpu/worker.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/text.hpp"
#include "base/worker.hpp"
#include "gpu/memory.hpp"
#include "gpu/placed_memory.hpp"
#include "gpu/protocol.hpp"
#include "gpu/timer.hpp"

namespace workbench::gpu {
namespace {

using device::Fault;

// A thread of its own watches, because the main one may be waiting for an endless kernel.
void exit_with_parent() {
  std::thread([] {
    pollfd socket = {Worker::channel_descriptor, POLLRDHUP};
    while (poll(&socket, 1, -1) <= 0) {
    }
    _exit(0);
  }).detach();
}

int find_device(u32 index) {
  if (const auto reason = cu::load_library()) throw Fault(Fault::Kind::unsupported, *reason);
  const cu::Result result = cu::init.attempt(0);
  if (result == cu::Result::no_device) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw Fault(Fault::Kind::unsupported,
                "NVIDIA's driver finds no GPU" +
                    (visible != nullptr ? fmt::format(" (CUDA_VISIBLE_DEVICES is '{}')", visible)
                                        : std::string()));
  }
  if (result != cu::Result::success)
    throw Fault(Fault::Kind::unsupported,
                "NVIDIA's driver does not start: " + cu::describe(result));
  int count = 0, device = 0;
  cu::device_count(&count);
  if (index >= static_cast<u32>(count))
    throw Fault(Fault::Kind::unsupported,
                fmt::format("there is no GPU {}: the driver finds {}, counted from 0", index,
                            count_of(count, "GPU")));
  cu::device_get(&device, static_cast<int>(index));
  return device;
}

// As nvidia-smi and NVML write it.
std::string uuid_of(int device) {
  cu::Uuid uuid = {};
  cu::device_uuid(&uuid, device);
  std::string text = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i)
    text +=
        fmt::format("{}{:02x}", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", uuid[i]);
  return text;
}

device::Info describe_device(int device) {
  using enum cu::DeviceAttribute;
  const auto get = [&](auto attribute) -> u32 { return cu::attribute_of(device, attribute); };
  std::array<char, 256> name = {};
  cu::device_name(name.data(), name.size() - 1, device);
  return {.kind = "gpu",
          .name = name.data(),
          .arch = Arch{static_cast<int>(10 * get(major) + get(minor))},
          .uuid = uuid_of(device),
          .driver = cu::driver_version(),
          .cuda_major = cu::cuda_major(),
          .multiprocessors = get(multiprocessors),
          .sm_clock_mhz = get(clock_khz) / 1000,
          .memory_clock_mhz = get(memory_clock_khz) / 1000,
          .l2_bytes = get(l2_bytes)};
}

cu::Stream open_context(int device) {
  constexpr u32 non_blocking = 1;
  cu::Handle context = nullptr;
  cu::context_retain(&context, device);
  cu::context_set(context);
  cu::Stream stream;
  cu::stream_create(stream.out(), non_blocking);
  return stream;
}

// Everything that lives in the context. All work goes down one stream, in the order of requests.
class Session {
 public:
  explicit Session(int device)
      : device_(device), stream_(open_context(device)), memory_(device, stream_.get()) {
    // Pinning only makes the copies faster, so it may fail.
    cu::host_register.attempt(staging_.data(), Staging::size, 0);
  }

  std::optional<Bytes> answer(MessageReader message) {
    const auto request = message.take<Request>();
    if (request == Request::write) {
      write(message);
      return std::nullopt;
    }
    try {
      cu::check(std::exchange(write_result_, cu::Result::success), cu::upload.symbol);
      Bytes reply = carry_out(request, message);
      cu::stream_synchronize(stream_.get());
      return reply;
    } catch (const Fault& fault) {
      const bool usable = cu::stream_synchronize.attempt(stream_.get()) == cu::Result::success;
      if (usable) reset();
      return pack(usable ? Status::fault : Status::fatal, fault.kind, fault.cause,
                  std::string_view(fault.what()));
    }
  }

 private:
  Bytes carry_out(Request request, MessageReader& message) {
    switch (request) {
      case Request::load: return pack(Status::ok, load(message));
      case Request::allocate: return pack(Status::ok, allocate(message));
      case Request::time: return pack(Status::ok, time_us(message));
      case Request::variable: return pack(Status::ok, find_variable(message));
      case Request::place: place(message); break;
      case Request::unload: kernels_.erase(message.take<device::KernelId>()); break;
      case Request::read: read(message); break;
      case Request::run: run(message); break;
      case Request::reset: reset(); break;
      case Request::write:
      case Request::wait: break;
    }
    return pack(Status::ok);
  }

  std::optional<device::KernelId> load(MessageReader& message) {
    constexpr std::size_t most_kept = 64;
    const auto code = std::make_shared<Code>();
    std::string entry;
    message(code->serial, code->is_shareable, code->cubin, entry);
    if (!code->cubin.empty()) codes_.push_front(code);
    if (codes_.size() > most_kept) codes_.pop_back();
    const auto known = std::ranges::find(codes_, code->serial, &Code::serial);
    if (known == codes_.end()) return std::nullopt;
    auto id = device::KernelId{};
    while (kernels_.contains(id)) id = device::KernelId{static_cast<u32>(id) + 1};
    kernels_.emplace(id, Kernel(*known, entry));
    return id;
  }

  device::Buffer allocate(MessageReader& message) {
    const auto size = message.take<u64>();
    const auto guard = message.take<device::Guard>();
    return memory_.allocate(size, guard, message.take<std::string>());
  }

  void place(MessageReader& message) {
    const auto buffer = message.take<device::Buffer>();
    placed_.place(buffer, message.take<std::string>());
  }

  std::optional<device::Buffer> find_variable(MessageReader& message) {
    Kernel& kernel = kernels_.at(message.take<device::KernelId>());
    return kernel.find_variable(message.take<std::string>());
  }

  void write(MessageReader& message) {
    const auto target = message.take<device::Buffer>();
    const u8* source = staging_.data() + message.take<u64>();
    if (write_result_ == cu::Result::success)
      write_result_ = cu::upload.attempt(target.address, source, target.size, stream_.get());
  }

  void read(MessageReader& message) {
    const auto source = message.take<device::Buffer>();
    cu::download(staging_.data(), source.address, source.size, stream_.get());
  }

  void run(MessageReader& message) {
    const auto launches = message.take<device::Workload>();
    for (const auto& launch : launches) kernels_.at(launch.kernel).launch(launch, stream_.get());
    memory_.check_canaries(launches);
  }

  std::vector<double> time_us(MessageReader& message) {
    std::vector<device::Batch> batches;
    std::vector<u32> order;
    device::Conditions conditions;
    message(batches, order, conditions);
    if (!timer_) timer_.emplace(device_, stream_.get());
    return timer_->time_us(kernels_, batches, order, conditions);
  }

  void reset() {
    cu::stream_synchronize(stream_.get());
    if (timer_) timer_->clear();
    kernels_.clear();
    memory_.clear();
    placed_.clear();
  }

  int device_;
  Staging staging_{Descriptor(Staging::worker_descriptor)};
  cu::Stream stream_;
  PlacedMemory placed_{device_};
  Memory memory_;
  std::deque<std::shared_ptr<Code>> codes_;  // the latest first
  Kernels kernels_;
  std::optional<Timer> timer_;
  cu::Result write_result_ = cu::Result::success;
};

}  // namespace

void serve(u32 index) {
  Channel channel{Descriptor(Worker::channel_descriptor)};
  exit_with_parent();
  // What kernels print would fill the log, which is for the driver's last words.
  dup2(Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDOUT_FILENO);
  try {
    const int device = find_device(index);
    channel.send(pack(Status::ok, describe_device(device)));
    Session session(device);
    channel.send(pack(Status::ok, free_bytes()));
    while (auto message = channel.receive(HUGE_VAL))
      if (const auto reply = session.answer(MessageReader(std::move(*message))))
        channel.send(*reply);
  } catch (const Fault& fault) {
    channel.send(pack(Status::fatal, fault.kind, fault.cause, std::string_view(fault.what())));
  }
  _exit(0);
}

}  // namespace workbench::gpu
