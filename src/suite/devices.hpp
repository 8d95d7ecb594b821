#pragma once

#include <memory>
#include <mutex>

#include "base/json.hpp"
#include "gpu/device.hpp"

namespace workbench::suite {

// The devices of one run, chosen as --device asks.
class Devices {
 public:
  // The use of a device by one thread: the GPU under its lock, or an emulator of its own.
  struct Lease {
    device::Device* device = nullptr;
    std::unique_ptr<device::Device> emulator;
    std::unique_lock<std::mutex> lock;
  };

  // `choice` is "auto", "gpu" or "emu". A GPU starts in the background.
  explicit Devices(std::string choice, std::optional<u32> gpu_index = {});

  // Call it before any question. With "auto", a GPU that cannot run what these releases of CUDA
  // build is then passed over, with a warning.
  void expect_code_from(std::vector<std::string> releases) { releases_ = std::move(releases); }

  bool may_emulate() const { return choice_ != "gpu"; }
  std::optional<Arch> gpu_arch();
  bool uses_gpu_for(Arch arch);
  std::optional<std::string> why_not_on_gpu(Arch arch);
  // Why code for that architecture cannot be run at all, or nothing.
  std::optional<std::string> why_not(Arch arch);
  Lease lease(Arch arch);

  // Why nothing can be timed, or nothing.
  std::optional<std::string> why_no_gpu();

 private:
  std::string choice_;
  std::vector<std::string> releases_;
  std::unique_ptr<gpu::Gpu> gpu_;
  std::once_flag probed_;
  std::optional<std::string> absence_;
  std::optional<Arch> gpu_arch_;
  std::mutex in_use_;
};

// For an artifact.
Json describe(const device::Info& info);

}  // namespace workbench::suite
