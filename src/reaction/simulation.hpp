#pragma once

#include <array>
#include <map>

#include "reaction/variant.hpp"
#include "verify/device_buffers.hpp"

namespace workbench::reaction {

// The fields on a device, in two pairs of buffers that take turns as input and output. It resets
// the device at its end. Any call may throw a Fault, after which it is of no more use.
class Simulation {
 public:
  Simulation(device::Device& device, const Fields& start, device::Guard guard, double timeout_s);

  // Fills the pair that is written next with NaN, so that a cell which is left out shows.
  void poison_spare_pair();
  void run(const Variant& variant, const Schedule& schedule);
  Fields read();

  // Two launches, there and back, so that it can be repeated.
  device::Workload round_trip(const Kernel& kernel);

  double load_s() const { return load_s_; }

 private:
  device::Launch launch_of(const Kernel& kernel, std::size_t from_pair);

  device::Device& device_;
  verify::ResetAtEnd reset_;
  u32 side_;
  double timeout_s_;
  std::array<std::array<device::Buffer, 2>, 2> pairs_;
  std::size_t current_ = 0;
  std::map<const Kernel*, device::KernelId> loaded_;
  double load_s_ = 0;
};

}  // namespace workbench::reaction
