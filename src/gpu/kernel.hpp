#pragma once

#include <map>

#include "device/device.hpp"
#include "gpu/driver.hpp"

namespace workbench::gpu {

struct Code {
  u64 serial = 0;
  Bytes cubin;
  // It has several kernels and no variables, so one module can serve for all their checks.
  bool is_shareable = false;
  std::shared_ptr<cu::Module> shared;
};

// One loaded copy of a kernel.
class Kernel {
 public:
  Kernel(std::shared_ptr<Code> code, std::string entry, bool may_share = true);

  // Another copy, at another address. Its variables are fresh, but for those that have been looked
  // up here, whose values it takes.
  Kernel clone(cu::Handle stream) const;

  std::optional<device::Buffer> find_variable(const std::string& name);

  // Queues it. A launch that does not fit is refused with a Fault that says why.
  void launch(const device::Launch& launch, cu::Handle stream);

 private:
  int attribute(cu::FunctionAttribute which) const;
  void allow_shared_bytes(u32 bytes);

  std::shared_ptr<Code> code_;
  std::string entry_;
  std::shared_ptr<cu::Module> module_;
  cu::Handle function_ = nullptr;
  u32 allowed_shared_bytes_ = 0;
  std::map<std::string, device::Buffer> variables_;
};

using Kernels = std::map<device::KernelId, Kernel>;

}  // namespace workbench::gpu
