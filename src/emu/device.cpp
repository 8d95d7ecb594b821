#include "emu/device.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/clock.hpp"
#include "emu/kernel.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

class Emulator final : public device::Device {
 public:
  explicit Emulator(Options options) : options_(std::move(options)) {}

  const device::Info& info() override { return info_; }

  std::optional<std::string> cannot_run(Arch arch) override { return cannot_emulate(arch); }

  device::KernelId load(const cubin::Cubin& cubin, const cubin::Kernel& kernel) override {
    return resetting_on_fault([&] {
      kernels_.push_back(load_kernel(cubin, kernel, memory_));
      auto& variables = variables_.emplace_back();
      for (const cubin::Variable& variable : cubin::list_variables(cubin))
        if (const auto place = locate_variable(kernels_.back().module.variables, variable))
          variables.emplace(variable.name, *place);
      return static_cast<device::KernelId>(kernels_.size() - 1);
    });
  }

  device::Buffer allocate(u64 size, device::Guard, std::string_view label) override {
    return resetting_on_fault([&] {
      return device::Buffer{memory_.allocate(size, label, is_large(size)), size};
    });
  }

  device::Buffer allocate_at(device::Buffer place, std::string_view label) override {
    resetting_on_fault(
        [&] { memory_.place(place.address, place.size, label, is_large(place.size)); });
    return place;
  }

  std::optional<device::Buffer> find_variable(device::KernelId kernel,
                                              std::string_view name) override {
    const auto& variables = variables_.at(static_cast<u32>(kernel));
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  }

  void write(device::Buffer buffer, ByteSpan content) override {
    std::ranges::copy(content, bytes_at(buffer.address, content.size()));
  }

  Bytes read(device::Buffer buffer) override {
    const u8* first = bytes_at(buffer.address, buffer.size);
    return {first, first + buffer.size};
  }

  void fill(device::Buffer buffer, const device::Content& content) override {
    PagedBuffer* paged = paged_at(buffer);
    paged != nullptr ? paged->fill(content) : Device::fill(buffer, content);
  }

  std::optional<u64> first_change(device::Buffer buffer, const device::Content& content) override {
    const PagedBuffer* paged = paged_at(buffer);
    return paged != nullptr ? paged->first_change() : Device::first_change(buffer, content);
  }

  // All of it will be read, so paging would gain nothing, and a large one is handed over uncopied.
  void fill_to_take(device::Buffer buffer, const device::Content& content) override {
    if (!is_large(buffer.size)) return Device::fill(buffer, content);
    GlobalMemory::Allocation& allocation = allocation_of(buffer);
    allocation = {.label = allocation.label, .address = allocation.address};
    allocation.bytes = device::gather(
        buffer.size, [&](u64 offset, std::span<u8> part) { content.copy(offset, part); });
  }

  Bytes take(device::Buffer buffer) override {
    return is_large(buffer.size) ? std::exchange(allocation_of(buffer).bytes, {}) : read(buffer);
  }

  u64 most_touched(device::Buffer buffer) override {
    const PagedBuffer* paged = paged_at(buffer);
    return paged != nullptr ? paged->most_touched() : buffer.size;
  }

  void run(std::span<const device::Launch> launches, double timeout_s) override {
    run_all(launches, timeout_s, nullptr);
  }

  void run_watched(std::span<const device::Launch> launches, double timeout_s,
                   std::span<const device::Buffer> inputs, device::Remarks& remarks) override {
    for (const device::Buffer& buffer : inputs) allocation_of(buffer).is_input = true;
    remarks.search = device::Remarks::Search::complete;
    run_all(launches, timeout_s, &remarks);
  }

  void reset() override {
    kernels_.clear();
    variables_.clear();
    memory_ = GlobalMemory();
  }

  device::Stopwatch* stopwatch() override { return nullptr; }

 private:
  template <typename Body>
  std::invoke_result_t<Body> resetting_on_fault(Body body) {
    try {
      return body();
    } catch (const Fault&) {
      reset();
      throw;
    }
  }

  void run_all(std::span<const device::Launch> launches, double timeout_s,
               device::Remarks* remarks) {
    const double deadline_s = now_s() + timeout_s - memory_.fetching_s();
    resetting_on_fault([&] {
      for (const device::Launch& launch : launches) {
        const LoadedKernel& kernel = kernels_.at(static_cast<u32>(launch.kernel));
        check_launch(kernel, launch);
        run_launch(kernel, launch, memory_, options_, deadline_s, remarks);
      }
    });
  }

  static bool is_large(u64 size) { return size > device::Content::small_bytes; }

  GlobalMemory::Allocation& allocation_of(device::Buffer buffer) {
    return *memory_.candidate_for(buffer.address);
  }
  PagedBuffer* paged_at(device::Buffer buffer) { return allocation_of(buffer).paged.get(); }

  u8* bytes_at(u64 address, u64 size) {
    u8* bytes = memory_.find(address, size);
    if (bytes == nullptr && size != 0) throw std::logic_error("a copy outside its device buffer");
    return bytes;
  }

  Options options_;
  device::Info info_{
      .kind = "emu", .name = "SASS emulator", .free_bytes = global_memory_capacity()};
  GlobalMemory memory_;
  std::deque<LoadedKernel> kernels_;
  std::vector<std::map<std::string, device::Buffer, std::less<>>> variables_;  // of each kernel
};

}  // namespace

std::unique_ptr<device::Device> open_device(Options options) {
  return std::make_unique<Emulator>(std::move(options));
}

}  // namespace workbench::emu
