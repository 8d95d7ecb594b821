#include "emu/device.hpp"

#include <deque>
#include <map>
#include <utility>

#include "base/clock.hpp"
#include "device/host_device.hpp"
#include "emu/kernel.hpp"

namespace workbench::emu {
namespace {

class Emulator final : public device::HostDevice {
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

  std::optional<device::Buffer> find_variable(device::KernelId kernel,
                                              std::string_view name) override {
    const auto& variables = variables_.at(static_cast<u32>(kernel));
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  }

  void run(std::span<const device::Launch> launches, double timeout_s) override {
    run_all(launches, timeout_s, nullptr);
  }

  void run_watched(std::span<const device::Launch> launches, double timeout_s,
                   std::span<const device::Buffer> inputs, device::Remarks& remarks) override {
    mark_as_inputs(inputs);
    remarks.search = device::Remarks::Search::complete;
    run_all(launches, timeout_s, &remarks);
  }

  void reset() override {
    kernels_.clear();
    variables_.clear();
    memory_ = GlobalMemory();
  }

 private:
  void run_all(std::span<const device::Launch> launches, double timeout_s,
               device::Remarks* remarks) {
    const double deadline_s = now_s() + timeout_s - memory_.fetching_s();
    resetting_on_fault([&] {
      for (const device::Launch& launch : launches) {
        const LoadedKernel& kernel = kernels_.at(static_cast<u32>(launch.kernel));
        check_launch(kernel, launch);
        // A later launch needs all that this one writes.
        if (options_.meter != nullptr)
          meter_launch(kernel, launch, memory_, options_, deadline_s, &launch == &launches.back());
        else
          run_launch(kernel, launch, memory_, options_, deadline_s, remarks);
      }
    });
  }

  Options options_;
  device::Info info_{
      .kind = "emu", .name = "SASS emulator", .free_bytes = device::global_memory_capacity()};
  std::deque<LoadedKernel> kernels_;
  std::vector<std::map<std::string, device::Buffer, std::less<>>> variables_;  // of each kernel
};

}  // namespace

std::unique_ptr<device::Device> open_device(Options options) {
  return std::make_unique<Emulator>(std::move(options));
}

}  // namespace workbench::emu
