#include "suite/devices.hpp"

#include "base/error.hpp"
#include "emu/device.hpp"
#include "suite/fit.hpp"

namespace workbench::suite {

Devices::Devices(std::string choice, std::optional<u32> gpu_index) : choice_(std::move(choice)) {
  absence_ = choice_ == "emu" ? "--device emu was asked for" : gpu::why_no_driver();
  if (!absence_) gpu_ = gpu::open_device({gpu_index});
}

std::optional<std::string> Devices::why_no_gpu() {
  std::call_once(probed_, [&] {
    if (gpu_) absence_ = gpu_->why_absent();
    for (const std::string& release : releases_)
      if (!absence_ && may_emulate() && (absence_ = misfit(release, gpu_->description())))
        warn(*absence_ + ", so the emulator is used");
    if (!absence_) gpu_arch_ = gpu_->arch();
  });
  return absence_;
}

std::optional<Arch> Devices::gpu_arch() { return why_no_gpu() ? std::nullopt : gpu_arch_; }

std::optional<std::string> Devices::why_not_on_gpu(Arch arch) {
  if (const auto absence = why_no_gpu()) return "there is no GPU: " + *absence;
  const std::lock_guard lock(in_use_);
  return gpu_->cannot_run(arch);
}

bool Devices::uses_gpu_for(Arch arch) { return !why_not_on_gpu(arch); }

std::optional<std::string> Devices::why_not(Arch arch) {
  auto on_gpu = why_not_on_gpu(arch);
  if (!on_gpu || choice_ == "gpu") return on_gpu;
  auto on_emulator = emu::open_device()->cannot_run(arch);
  if (!on_emulator || choice_ == "emu") return on_emulator;
  return *on_gpu + "; " + *on_emulator;
}

Devices::Lease Devices::lease(Arch arch) {
  if (uses_gpu_for(arch)) return {gpu_.get(), nullptr, std::unique_lock(in_use_)};
  Lease lease{.emulator = emu::open_device()};
  lease.device = lease.emulator.get();
  return lease;
}

Json describe(const device::Info& info) {
  Json json = Json::object({{"kind", info.kind}, {"name", info.name}});
  if (!info.arch) return json;
  json.set("arch", info.arch->name()).set("uuid", info.uuid).set("driver", info.driver);
  json.set("sm_clock_mhz", info.sm_clock_mhz).set("memory_clock_mhz", info.memory_clock_mhz);
  return json;
}

}  // namespace workbench::suite
