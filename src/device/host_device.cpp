#include "device/host_device.hpp"

#include <algorithm>
#include <utility>

namespace workbench::device {
namespace {

bool is_large(u64 size) { return size > Content::small_bytes; }

}  // namespace

Buffer HostDevice::allocate(u64 size, Guard, std::string_view label) {
  return resetting_on_fault([&] {
    return Buffer{memory_.allocate(size, label, is_large(size)), size};
  });
}

Buffer HostDevice::allocate_at(Buffer place, std::string_view label) {
  resetting_on_fault(
      [&] { memory_.place(place.address, place.size, label, is_large(place.size)); });
  return place;
}

void HostDevice::write(Buffer buffer, ByteSpan content) {
  std::ranges::copy(content, bytes_at(buffer.address, content.size()));
}

Bytes HostDevice::read(Buffer buffer) {
  const u8* first = bytes_at(buffer.address, buffer.size);
  return {first, first + buffer.size};
}

void HostDevice::fill(Buffer buffer, const Content& content) {
  PagedBuffer* paged = paged_at(buffer);
  paged != nullptr ? paged->fill(content) : Device::fill(buffer, content);
}

std::optional<u64> HostDevice::first_change(Buffer buffer, const Content& content) {
  const PagedBuffer* paged = paged_at(buffer);
  return paged != nullptr ? paged->first_change() : Device::first_change(buffer, content);
}

// All of it will be read, so paging would gain nothing, and a large one is handed over uncopied.
void HostDevice::fill_to_take(Buffer buffer, const Content& content) {
  if (!is_large(buffer.size)) return Device::fill(buffer, content);
  GlobalMemory::Allocation& allocation = allocation_of(buffer);
  allocation = {.label = allocation.label, .address = allocation.address};
  allocation.bytes =
      gather(buffer.size, [&](u64 offset, std::span<u8> part) { content.copy(offset, part); });
}

Bytes HostDevice::take(Buffer buffer) {
  return is_large(buffer.size) ? std::exchange(allocation_of(buffer).bytes, {}) : read(buffer);
}

u64 HostDevice::most_touched(Buffer buffer) {
  const PagedBuffer* paged = paged_at(buffer);
  return paged != nullptr ? paged->most_touched() : buffer.size;
}

void HostDevice::mark_as_inputs(std::span<const Buffer> inputs) {
  for (const Buffer& buffer : inputs) allocation_of(buffer).is_input = true;
}

u8* HostDevice::bytes_at(u64 address, u64 size) {
  u8* bytes = memory_.find(address, size);
  if (bytes == nullptr && size != 0) throw std::logic_error("a copy outside its device buffer");
  return bytes;
}

}  // namespace workbench::device
