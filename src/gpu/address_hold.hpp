#pragma once

#include <vector>

#include "device/device.hpp"

namespace workbench::gpu {

// Keeps this process's mappings away from the addresses that other processes' allocations have, so
// that a replay finds those free. Linux gives out addresses downwards from a random start in the
// highest TiB, so it must be made before the driver is loaded. It takes no memory.
class AddressHold {
 public:
  AddressHold();
  AddressHold(const AddressHold&) = delete;
  AddressHold& operator=(const AddressHold&) = delete;

  void lend(device::Buffer range);
  // Holds the range again, unless something else has it by now.
  void take_back(device::Buffer range);

 private:
  std::vector<device::Buffer> held_;
};

}  // namespace workbench::gpu
