#include "gpu/device.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"
#include "gpu/driver.hpp"
#include "gpu/protocol.hpp"

namespace workbench::gpu {
namespace {

using device::Buffer;
using device::Fault;

// For requests that run no kernel. A driver that has to wake several GPUs can take half a minute.
constexpr double driver_timeout_s = 120;

Command worker_command(const Options& options) {
  Command command;
  command.arguments = {options.program.empty() ? own_program() : options.program, "gpu-worker",
                       std::to_string(options.index.value_or(0))};
  command.environment = {"CUDA_LAUNCH_BLOCKING=0"};  // a launch must not wait for the timer's gate
  if (options.index && std::getenv("CUDA_VISIBLE_DEVICES") == nullptr)
    command.environment.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");
  return command;
}

// ": " and the last line that the worker printed, such as the text of a failed assertion.
std::string last_words(const ProcessResult& result) {
  const auto lines = split_lines(trim(result.err));
  return lines.empty() || lines.back().empty() ? "" : fmt::format(": {}", lines.back());
}

class WorkerGpu final : public Gpu, private device::Stopwatch {
 public:
  explicit WorkerGpu(const Options& options) : command_(worker_command(options)) { start(); }

  std::optional<std::string> why_absent() override {
    if (!info_.arch) reach(Stage::described);
    return absence_;
  }

  Arch arch() override { return *description().arch; }

  const device::Info& description() override {
    if (!info_.arch) require(Stage::described);
    return info_;
  }

  const device::Info& info() override {
    if (info_.free_bytes == 0) require(Stage::ready);
    return info_;
  }

  std::optional<std::string> cannot_run(Arch code) override {
    if (why_absent()) return absence_;
    const int sm = arch().sm;
    if (code.suffix == 'a' ? code.sm == sm : code.sm / 10 == sm / 10 && code.sm <= sm)
      return std::nullopt;
    return fmt::format("the {} is {} and cannot run {} code", info_.name, arch().name(),
                       code.name());
  }

  // The worker keeps its latest few cubins, which can be large and are asked for by every kernel.
  device::KernelId load(const cubin::Cubin& cubin, const cubin::Kernel& kernel) override {
    const bool is_shareable = cubin.kernels.size() > 1 && cubin.variable_sections.empty();
    const auto ask_with = [&](ByteSpan bytes) {
      return ask(pack(Request::load, cubin.serial, is_shareable, bytes, kernel.name))
          .take<std::optional<device::KernelId>>();
    };
    const auto known = ask_with({});
    return known ? *known : ask_with(cubin.elf.source.bytes).value();
  }

  bool unload(device::KernelId kernel) override {
    ask(pack(Request::unload, kernel));
    return true;
  }

  Buffer allocate(u64 size, device::Guard guard, std::string_view label) override {
    return ask(pack(Request::allocate, size, guard, label)).take<Buffer>();
  }

  // What a process has at an address is a matter of chance, so the next worker may have it free.
  Buffer allocate_at(Buffer place, std::string_view label) override {
    constexpr u32 most_moves = 8;
    try {
      ask(pack(Request::place, place, label));
    } catch (const Fault&) {
      if (stage_ == Stage::ready && moves_++ < most_moves) stop();
      throw;
    }
    return place;
  }

  std::optional<Buffer> find_variable(device::KernelId kernel, std::string_view name) override {
    return ask(pack(Request::variable, kernel, name)).take<std::optional<Buffer>>();
  }

  void write(Buffer buffer, ByteSpan content) override {
    require(Stage::ready);
    // Pieces smaller than the staging area let the GPU fetch one while we copy the next.
    for (u64 done = 0; done < content.size();) {
      const u64 size = std::min(content.size() - done, Staging::size / 4);
      if (staged_bytes_ + size > Staging::size) ask(pack(Request::wait));
      std::memcpy(staging_.data() + staged_bytes_, content.data() + done, size);
      worker_->channel().send(
          pack(Request::write, Buffer{buffer.address + done, size}, staged_bytes_));
      staged_bytes_ += size;
      done += size;
    }
  }

  Bytes read(Buffer buffer) override {
    return device::gather(buffer.size, [&](u64 offset, std::span<u8> part) {
      for (u64 done = 0; done < part.size(); done += Staging::size) {
        const u64 size = std::min(part.size() - done, Staging::size);
        ask(pack(Request::read, Buffer{buffer.address + offset + done, size}));
        std::memcpy(&part[done], staging_.data(), size);
      }
    });
  }

  // This spares a copy where nothing has changed.
  std::optional<u64> first_change(Buffer buffer, const device::Content& content) override {
    for (u64 done = 0; done < content.size(); done += Staging::size) {
      const u64 size = std::min(content.size() - done, Staging::size);
      if (content.stored() == nullptr) return Device::first_change(buffer, content);
      ask(pack(Request::read, Buffer{buffer.address + done, size}));
      if (std::memcmp(staging_.data(), content.stored()->data() + done, size) != 0)
        return Device::first_change(buffer, content);
    }
    return std::nullopt;
  }

  void run(std::span<const device::Launch> launches, double timeout_s) override {
    ask(pack(Request::run, launches), timeout_s);
  }

  void reset() override {
    if (stage_ == Stage::ready) ask(pack(Request::reset));
  }

  Stopwatch* stopwatch() override { return this; }

 private:
  enum class Stage { stopped, started, described, ready };

  std::vector<double> time_us(const std::vector<device::Batch>& batches,
                              const std::vector<u32>& order, const device::Conditions& conditions,
                              double timeout_s) override {
    return ask(pack(Request::time, batches, order, conditions), timeout_s)
        .take<std::vector<double>>();
  }

  void start() {
    worker_.emplace(command_, std::vector{staging_.descriptor()});
    stage_ = Stage::started;
    is_running_kernel_ = false;
    staged_bytes_ = 0;
  }

  ProcessResult stop() {
    stage_ = Stage::stopped;
    return worker_->end();
  }

  // Takes the worker's greetings as far as that stage, or else sets `absence_`.
  void reach(Stage wanted) {
    if (absence_) return;
    if (stage_ == Stage::stopped) start();
    try {
      if (stage_ < Stage::described) {
        auto described = receive(driver_timeout_s).take<device::Info>();
        if (!info_.arch) info_ = std::move(described);
        stage_ = Stage::described;
      }
      if (stage_ < wanted) {
        info_.free_bytes = receive(driver_timeout_s).take<u64>();
        stage_ = Stage::ready;
      }
    } catch (const Fault& fault) {
      absence_ = fault.what();
    }
  }

  void require(Stage wanted) {
    reach(wanted);
    if (absence_) throw device::Breakdown(*absence_);
  }

  MessageReader ask(const Bytes& request, double timeout_s = driver_timeout_s) {
    require(Stage::ready);
    worker_->channel().send(request);
    staged_bytes_ = 0;
    is_running_kernel_ =
        request[0] == static_cast<u8>(Request::run) || request[0] == static_cast<u8>(Request::time);
    try {
      return receive(timeout_s);
    } catch (const Fault& fault) {
      if (stage_ == Stage::stopped) start();  // now, so that it gets ready in the background
      if (fault.kind == Fault::Kind::machine) throw device::Breakdown(fault.what());
      throw;
    } catch (const Interrupted&) {
      stop();
      throw;
    }
  }

  MessageReader receive(double timeout_s) {
    auto message = worker_->channel().receive(timeout_s);
    if (!message) {
      const ProcessResult ending = stop();
      if (ending.timed_out && is_running_kernel_)
        throw Fault(Fault::Kind::timeout, fmt::format("it did not finish in {:g} s", timeout_s));
      throw Fault(Fault::Kind::machine,
                  fmt::format("the GPU's driver {}{}",
                              ending.timed_out ? "stopped answering" : ending.ending(),
                              last_words(ending)));
    }
    MessageReader reply(std::move(*message));
    const auto status = reply.take<Status>();
    if (status == Status::ok) return reply;
    const auto kind = reply.take<Fault::Kind>();
    const auto cause = reply.take<Fault::Cause>();
    const auto reason = reply.take<std::string>();
    throw Fault(kind, status == Status::fatal ? reason + last_words(stop()) : reason, cause);
  }

  Command command_;
  Staging staging_{Staging::create_file()};
  u64 staged_bytes_ = 0;  // by writes that the worker may not have done yet
  std::optional<Worker> worker_;
  Stage stage_ = Stage::stopped;
  u32 moves_ = 0;  // to a new worker, for the sake of an address
  bool is_running_kernel_ = false;
  device::Info info_;
  std::optional<std::string> absence_;
};

}  // namespace

std::unique_ptr<Gpu> open_device(const Options& options) {
  return std::make_unique<WorkerGpu>(options);
}

std::optional<std::string> why_no_driver() { return cu::load_library(); }

}  // namespace workbench::gpu
