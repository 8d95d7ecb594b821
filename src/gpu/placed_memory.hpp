#pragma once

#include <set>

#include "device/device.hpp"
#include "gpu/address_hold.hpp"
#include "gpu/driver.hpp"

namespace workbench::gpu {

// Memory at the addresses that it had in another process.
class PlacedMemory {
 public:
  // Make it before any other memory. It keeps the low addresses, where PyTorch's expandable
  // segments lie, from being given to anything else.
  PlacedMemory(int device, AddressHold& hold);
  PlacedMemory(const PlacedMemory&) = delete;
  PlacedMemory& operator=(const PlacedMemory&) = delete;
  ~PlacedMemory() { clear(); }

  // Throws a Fault where this process uses those addresses for something else.
  void place(device::Buffer buffer, std::string_view label);
  void clear();

 private:
  bool is_reserved(device::Buffer range) const;
  void reserve(device::Buffer range, std::string_view label);
  void map(device::Buffer range);

  int device_;
  AddressHold& hold_;
  std::set<u64> reserved_spans_, mapped_pages_;
  std::vector<device::Buffer> reservations_, mappings_;
  std::size_t lasting_reservations_ = 0;
};

}  // namespace workbench::gpu
