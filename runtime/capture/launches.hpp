#pragma once

#include "capture/modules.hpp"

namespace workbench::tracer {

// One launch, in the form that all the driver's ways to make one come to.
struct Call {
  CUfunction function = nullptr;
  capture::Shape grid{}, block{};
  u32 shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  std::optional<capture::Shape> cluster;
  bool is_cooperative = false;

  void take_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value);
};

Bytes parameters_of(const Call& call, const Kernel& kernel);

// Tells workbench of a launch that is about to be made. True where `finish_launch` must follow it.
// `prepare` is called if workbench looks at the memory.
bool offer_launch(const Call& call, const std::function<void()>& prepare = {});
// `result` is that of queueing it.
void finish_launch(CUresult result);

// Where the kernel is wanted, says that this launch of it is not recorded.
void leave_out(CUfunction function, const std::string& reason);

}  // namespace workbench::tracer
