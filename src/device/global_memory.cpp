#include "device/global_memory.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <algorithm>

#include "base/text.hpp"
#include "device/device.hpp"

namespace workbench::device {
namespace {

[[noreturn]] void refuse_size(std::string_view label, u64 size, u64 room) {
  throw Fault(Fault::Kind::refused,
              fmt::format("{} needs {} bytes, and the emulator can give it {}", label, size, room));
}

u64 distance(const GlobalMemory::Allocation& allocation, u64 address) {
  if (address < allocation.address) return allocation.address - address;
  const u64 offset = address - allocation.address;
  return offset - std::min(offset, allocation.size() + allocation.freed_bytes);
}

}  // namespace

u64 global_memory_capacity() {
  static const u64 capacity = static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2;
  return capacity;
}

GlobalMemory::Allocation GlobalMemory::make(u64 address, u64 size, std::string_view label,
                                            bool is_paged) {
  if (size > free_bytes()) refuse_size(label, size, free_bytes());
  Allocation allocation{.bytes = Bytes(is_paged ? 0 : size),
                        .label = std::string(label),
                        .paged = is_paged ? std::make_shared<PagedBuffer>(size) : nullptr,
                        .address = address};
  if (is_paged) paged_.push_back(allocation.paged);
  used_bytes_ += size;
  return allocation;
}

u64 GlobalMemory::allocate(u64 size, std::string_view label, bool is_paged) {
  if (size > max_size) refuse_size(label, size, std::min(max_size, free_bytes()));
  const u64 address = (first_high_word_ + allocations_.size() * spacing) << 32 | start;
  allocations_.push_back(make(address, size, label, is_paged));
  return address;
}

GlobalMemory::Allocation& GlobalMemory::place(u64 address, u64 size, std::string_view label,
                                              bool is_paged) {
  if (allocations_.empty()) first_high_word_ = beyond_hosts;
  return placed_[address] = make(address, size, label, is_paged);
}

GlobalMemory::Allocation& GlobalMemory::borrow(u64 address, std::span<u8> bytes,
                                               std::string_view label) {
  if (bytes.size() > free_bytes()) refuse_size(label, bytes.size(), free_bytes());
  used_bytes_ += bytes.size();
  return placed_[address] = {.label = std::string(label), .borrowed = bytes, .address = address};
}

void GlobalMemory::release(Allocation& allocation) {
  used_bytes_ -= allocation.size();
  allocation = {
      .label = allocation.label, .address = allocation.address, .freed_bytes = allocation.size()};
}

u8* GlobalMemory::find(u64 address, u64 size) {
  Allocation* allocation = candidate_for(address);
  if (allocation == nullptr) return nullptr;
  const u64 offset = address - allocation->address;
  const u64 limit = allocation->size();
  if (offset > limit || size > limit - offset) return nullptr;
  const auto& paged = allocation->paged;
  return (paged ? paged->reach(offset, offset + size) : allocation->quickly(0, limit)) + offset;
}

double GlobalMemory::fetching_s() const {
  double sum = 0;
  for (const auto& paged : paged_) sum += paged->fetching_s();
  return sum;
}

const GlobalMemory::Allocation* GlobalMemory::nearest(u64 address) const {
  constexpr u64 farthest = 1 << 30;
  const u64 index = ((address >> 32) - first_high_word_ + spacing / 2) / spacing;
  if (index < allocations_.size()) return &allocations_[index];
  const auto next = placed_.upper_bound(address);
  const Allocation* below = next == placed_.begin() ? nullptr : &std::prev(next)->second;
  const u64 ahead = next == placed_.end() ? farthest : std::min(farthest, next->first - address);
  if (below != nullptr && distance(*below, address) < ahead) return below;
  return ahead < farthest ? &next->second : nullptr;
}

std::string GlobalMemory::name_place(u64 address) const {
  const Allocation& allocation = *nearest(address);
  return fmt::format("offset {} of {}", static_cast<s64>(address - allocation.address),
                     allocation.label);
}

GlobalMemory::Miss GlobalMemory::describe(u64 address) const {
  constexpr u64 a_little = 256;
  const Allocation* allocation = nearest(address);
  if (allocation == nullptr)
    return {fmt::format("at address {:#x}, which is in no buffer", address)};
  const bool is_freed = allocation->freed_bytes != 0;
  return {fmt::format("at {}, which has {}", name_place(address),
                      is_freed ? "been freed" : count_of(allocation->size(), "byte")),
          is_freed, distance(*allocation, address) > a_little};
}

}  // namespace workbench::device
