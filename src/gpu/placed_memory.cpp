#include "gpu/placed_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace workbench::gpu {
namespace {

using device::Buffer;
using device::Fault;

// The driver heeds the address that is asked for only in whole spans (H200, driver 580).
constexpr u64 span_bytes = 32 << 20;

// Adds the units that the range touches to `taken`, and gives the runs of those that were new.
std::vector<Buffer> take_units(Buffer range, u64 unit, std::set<u64>& taken) {
  std::vector<Buffer> runs;
  for (u64 at = range.address / unit * unit; at < range.address + range.size; at += unit) {
    if (!taken.insert(at).second) continue;
    if (runs.empty() || runs.back().address + runs.back().size != at) runs.push_back({at, 0});
    runs.back().size += unit;
  }
  return runs;
}

}  // namespace

void PlacedMemory::place(Buffer buffer, std::string_view label) {
  if (cu::attribute_of(device_, cu::DeviceAttribute::virtual_memory) == 0)
    throw Fault(Fault::Kind::refused, "this GPU cannot put memory at a given address");
  const cu::AllocationProperties properties = {.location = {.device = device_}};
  u64 page_bytes = 0;
  cu::granularity(&page_bytes, &properties, 0);
  for (const Buffer& run : take_units(buffer, span_bytes, reserved_spans_)) reserve(run, label);
  // A mapping must lie within one reservation.
  for (const Buffer& run : take_units(buffer, page_bytes, mapped_pages_))
    for (const Buffer& reserved : reservations_) {
      const u64 start = std::max(run.address, reserved.address);
      const u64 end = std::min(run.address + run.size, reserved.address + reserved.size);
      if (start < end) map({start, end - start});
    }
}

// The driver would rather use up what it has mapped already than heed the address. So what it gives
// instead is kept until it has no more of that.
void PlacedMemory::reserve(Buffer range, std::string_view label) {
  constexpr std::size_t most_attempts = 256;
  std::vector<cu::Address> others;
  cu::Address given = 0;
  while (others.size() < most_attempts &&
         cu::address_reserve.attempt(&given, range.size, 0, range.address, 0) ==
             cu::Result::success &&
         given != range.address)
    others.push_back(given);
  for (const cu::Address other : others) cu::address_free(other, range.size);
  if (given != range.address)
    throw Fault(
        Fault::Kind::refused,
        fmt::format("the driver cannot give {} its address again; --device emu can", label));
  reservations_.push_back(range);
}

void PlacedMemory::map(Buffer range) {
  const cu::AllocationProperties properties = {.location = {.device = device_}};
  cu::Owned<u64, cu::pages_release> pages;  // the mapping keeps them alive
  const cu::Result result = cu::pages_create.attempt(pages.out(), range.size, &properties, 0);
  if (result == cu::Result::out_of_memory)
    throw Fault(Fault::Kind::refused, "the GPU has too little memory free for this capture");
  cu::check(result, cu::pages_create.symbol);
  cu::map(range.address, range.size, 0, pages.get(), 0);
  mappings_.push_back(range);
  const cu::Access access = {.location = properties.location};
  cu::set_access(range.address, range.size, &access, 1);
}

void PlacedMemory::clear() {
  for (const auto& [address, size] : std::exchange(mappings_, {})) cu::unmap.attempt(address, size);
  for (const auto& [address, size] : std::exchange(reservations_, {}))
    cu::address_free.attempt(address, size);
  reserved_spans_.clear();
  mapped_pages_.clear();
}

}  // namespace workbench::gpu
