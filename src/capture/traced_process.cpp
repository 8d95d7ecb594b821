#include "capture/traced_process.hpp"

#include <deque>
#include <utility>

#include "capture/protocol.hpp"
#include "cubin/variables.hpp"
#include "exec/code.hpp"
#include "exec/storage.hpp"

namespace workbench::capture {
namespace {

device::Dim3 to_dim3(const Shape& shape) { return {shape[0], shape[1], shape[2]}; }

class TracedProcess final : private exec::DeviceView {
 public:
  TracedProcess(exec::Connection& connection, Recorder& recorder)
      : connection_(connection), recorder_(recorder) {}

  void serve() {
    while (std::optional<MessageReader> message = connection_.receive()) {
      const Bytes values = answer(*message);
      Bytes reply = pack(Order::done);
      reply.insert(reply.end(), values.begin(), values.end());
      connection_.send(reply);
    }
  }

 private:
  struct Module {
    std::unique_ptr<exec::Code> code;
    std::string error;
  };

  Bytes answer(MessageReader& message) {
    switch (message.take<Event>()) {
      case Event::hello:
        name_ = fs::path(message.take<std::string>()).filename();
        return pack(file_.path(), recorder_.wants_copies());
      case Event::name: return pack(recorder_.wants_kernel(message.take<std::string>()));
      case Event::module: return pack(add_module(message));
      case Event::kernel: return pack(add_kernel(message));
      case Event::launch: return pack(launch(message));
      case Event::finished: std::exchange(sequel_, nullptr)(message.take<std::string>()); break;
      case Event::copy: return pack(copy(message));
      case Event::left_out: recorder_.leave_out(message.take<std::string>()); break;
    }
    return {};
  }

  u32 add_module(MessageReader& message) {
    Bytes cubin, image;
    u32 sm = 0;
    message(cubin, image, sm);
    Module& module = modules_.emplace_back();
    try {
      module.code = cubin.empty() ? std::make_unique<exec::Code>(
                                        image, name_, exec::CodeChoice{{static_cast<int>(sm)}})
                                  : std::make_unique<exec::Code>(cubin, image, name_);
    } catch (const Error& error) {
      module.error = "their code cannot be read: " + error.cause;
    }
    return modules_.size() - 1;
  }

  KnownKernel add_kernel(MessageReader& message) {
    const Module& module = modules_.at(message.take<u32>());
    if (!module.code) return {module.error};
    const auto& built = module.code->compilation.module;
    const cubin::Kernel* kernel = built->find(message.take<std::string>());
    if (kernel == nullptr) return {"their module's cubin does not have them"};
    programs_.push_back({built, kernel});
    KnownKernel known{.id = static_cast<u32>(programs_.size() - 1)};
    for (const auto& [offset, size] : kernel->parameters)
      known.parameters.push_back({offset, size});
    for (const cubin::Variable& variable : cubin::list_variables(built->cubin))
      known.variables.emplace_back(variable.name);
    return known;
  }

  bool launch(MessageReader& message) {
    const auto told = message.take<Launch>();
    const device::Launch launch{
        .grid = to_dim3(told.grid),
        .block = to_dim3(told.block),
        .shared_bytes = told.shared_bytes,
        .parameters = message.take<Bytes>(),
        .cluster = told.cluster ? std::optional(to_dim3(*told.cluster)) : std::nullopt,
        .is_cooperative = told.is_cooperative};
    sequel_ =
        recorder_.before_launch({programs_.at(told.kernel), launch, name_, told.number}, *this);
    return sequel_ != nullptr;
  }

  bool copy(MessageReader& message) {
    const auto [address, size] = message.take<Range>();
    if (size == 0)
      recorder_.miss_copy();
    else
      recorder_.after_copy({address, size}, message.take<bool>(), *this);
    return recorder_.wants_copies();
  }

  MessageReader order(const Bytes& request) {
    connection_.send(request);
    std::optional<MessageReader> answer = connection_.receive();
    if (!answer) throw Error("", "the program ended during them", "see what it printed");
    if (const auto error = answer->take<std::string>(); !error.empty())
      throw Error("", error, "--kernel can choose others");
    return std::move(*answer);
  }

  std::vector<device::Buffer> allocations() override {
    std::vector<device::Buffer> buffers;
    for (const auto& [address, size] : order(pack(Order::allocations)).take<std::vector<Range>>())
      buffers.push_back({address, size});
    return buffers;
  }

  std::optional<device::Buffer> variable(std::string_view name) override {
    const auto [address, size] = order(pack(Order::variable, name)).take<Range>();
    return size == 0 ? std::nullopt : std::optional(device::Buffer{address, size});
  }

  bool is_shared_with_host(u64 address) override {
    return order(pack(Order::is_shared, address)).take<bool>();
  }

  Bytes read(device::Buffer buffer) override {
    return device::gather(buffer.size, [&](u64 offset, std::span<u8> part) {
      for (u64 done = 0; done < part.size(); done += staging_bytes) {
        const u64 size = std::min(part.size() - done, staging_bytes);
        order(pack(Order::read, Range{buffer.address + offset + done, size}));
        std::memcpy(&part[done], file_.staging().data(), size);
      }
    });
  }

  exec::Connection& connection_;
  Recorder& recorder_;
  exec::MemoryFile file_{staging_bytes};
  std::string name_;
  std::deque<Module> modules_;
  std::vector<verify::Program> programs_;
  exec::Witness::Sequel sequel_;
};

}  // namespace

void record_process(exec::Connection& connection, Recorder& recorder) {
  TracedProcess(connection, recorder).serve();
}

}  // namespace workbench::capture
