#pragma once

#include <set>

#include "device/device.hpp"
#include "gpu/driver.hpp"

namespace workbench::gpu {

// Memory at the addresses that it had in another process.
class PlacedMemory {
 public:
  explicit PlacedMemory(int device) : device_(device) {}
  PlacedMemory(const PlacedMemory&) = delete;
  PlacedMemory& operator=(const PlacedMemory&) = delete;
  ~PlacedMemory() { clear(); }

  // Throws a Fault where this process uses those addresses for something else.
  void place(device::Buffer buffer, std::string_view label);
  void clear();

 private:
  void reserve(device::Buffer range, std::string_view label);
  void map(device::Buffer range);

  int device_;
  std::set<u64> reserved_spans_, mapped_pages_;
  std::vector<device::Buffer> reservations_, mappings_;
};

}  // namespace workbench::gpu
