#include "gpu/address_hold.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace workbench::gpu {
namespace {

void* occupy(u64 hint, u64 size) {
  return mmap(reinterpret_cast<void*>(hint), size, PROT_NONE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

}  // namespace

AddressHold::AddressHold() {
  constexpr u64 size = u64{2} << 40;
  if (void* start = occupy(0, size); start != MAP_FAILED)
    held_.push_back({reinterpret_cast<u64>(start), size});
}

void AddressHold::lend(device::Buffer range) {
  for (const auto& [address, size] : std::exchange(held_, {})) {
    const u64 start = std::clamp(range.address, address, address + size);
    const u64 end = std::clamp(range.address + range.size, address, address + size);
    if (start < end) munmap(reinterpret_cast<void*>(start), end - start);
    if (address < start) held_.push_back({address, start - address});
    if (end < address + size) held_.push_back({end, address + size - end});
  }
}

void AddressHold::take_back(device::Buffer range) {
  void* const given = occupy(range.address, range.size);
  if (reinterpret_cast<u64>(given) == range.address)
    held_.push_back(range);
  else if (given != MAP_FAILED)
    munmap(given, range.size);
}

}  // namespace workbench::gpu
