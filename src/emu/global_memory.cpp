#include "emu/global_memory.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "device/device.hpp"

namespace workbench::emu {

u64 global_memory_capacity() {
  static const u64 capacity = static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2;
  return capacity;
}

u64 GlobalMemory::allocate(u64 size, std::string_view label, bool is_paged) {
  const u64 room = std::min(max_size, global_memory_capacity() - used_bytes_);
  if (size > room)
    throw device::Fault(
        device::Fault::Kind::refused,
        fmt::format("{} needs {} bytes, and the emulator can give it {}", label, size, room));
  allocations_.push_back({Bytes(is_paged ? 0 : size), std::string(label),
                          is_paged ? std::make_shared<PagedBuffer>(size) : nullptr});
  if (is_paged) paged_.push_back(allocations_.back().paged);
  used_bytes_ += size;
  return address_of(allocations_.size() - 1);
}

void GlobalMemory::release(Allocation& allocation) {
  used_bytes_ -= allocation.size();
  allocation = {Bytes(), "freed memory"};
}

u8* GlobalMemory::find(u64 address, u64 size) {
  Allocation* allocation = with_high_word(address >> 32);
  if (allocation == nullptr) return nullptr;
  const u64 offset = static_cast<u32>(address - start);
  const u64 limit = allocation->size();
  if (offset > limit || size > limit - offset) return nullptr;
  const auto& paged = allocation->paged;
  return (paged ? paged->reach(offset, offset + size) : allocation->bytes.data()) + offset;
}

double GlobalMemory::fetching_s() const {
  double sum = 0;
  for (const auto& paged : paged_) sum += paged->fetching_s();
  return sum;
}

std::string GlobalMemory::name_place(u64 address) const {
  const u64 index = ((address >> 32) - first_high_word) / spacing;
  return fmt::format("offset {} of {}", address - address_of(index), allocations_[index].label);
}

std::string GlobalMemory::describe(u64 address) const {
  const u64 nearest = ((address >> 32) - first_high_word + spacing / 2) / spacing;
  if (nearest >= allocations_.size())
    return fmt::format("at address {:#x}, which is in no buffer", address);
  const Allocation& allocation = allocations_[nearest];
  return fmt::format("at offset {} of {}, which has {}",
                     static_cast<s64>(address - address_of(nearest)), allocation.label,
                     count_of(allocation.size(), "byte"));
}

}  // namespace workbench::emu
