#pragma once

#include "base/files.hpp"
#include "device/device.hpp"

namespace workbench::gpu {

// A real GPU. Its kernels run in a worker process, because a fault spoils the driver for the whole
// process, and only a kill stops an endless loop.
class Gpu : public device::Device {
 public:
  // Why there is no GPU to use, or nothing. Where there is a reason, other calls throw an Error.
  virtual std::optional<std::string> why_absent() = 0;
  // This, `why_absent` and `cannot_run` wait only for the driver. The rest also wait for a context,
  // which takes as long again.
  virtual Arch arch() = 0;
  // As `info`, but for the free memory. It does not wait for a context.
  virtual const device::Info& description() = 0;
};

struct Options {
  std::optional<u32> index;  // as nvidia-smi counts, or within CUDA_VISIBLE_DEVICES where it is set
  fs::path program;          // the workbench binary, where that is not this process
};

// Returns at once, while the worker starts.
std::unique_ptr<Gpu> open_device(const Options& options = {});

// Why NVIDIA's driver library cannot be loaded, or nothing. Starts no process and wakes no GPU.
std::optional<std::string> why_no_driver();

}  // namespace workbench::gpu
