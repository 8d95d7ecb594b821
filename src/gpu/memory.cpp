#include "gpu/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/random.hpp"

namespace workbench::gpu {
namespace {

using device::Fault;

constexpr u64 alignment = 256;
constexpr u64 front_bytes = 4096;
// Unmapped addresses on each side, so that an index which is far out misses the other buffers too.
constexpr u64 moat_bytes = u64{256} << 20;
constexpr std::size_t most_spare_regions = 32;

u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

[[noreturn]] void refuse_size(u64 size, std::string_view label) {
  throw Fault(Fault::Kind::refused, fmt::format("{} needs {} MiB, and the GPU has {} MiB free",
                                                label, (size >> 20) + 1, free_bytes() >> 20));
}

// Every byte differs from buffer to buffer, so a kernel that copies one element too many is caught.
// Read as floats they are of moderate size, so adding one to another changes it.
Bytes canary_for(u64 ordinal, u64 size) {
  Bytes canary(size);
  for (u64 i = 0; i < size; ++i) {
    const u64 value = Random(i).next() % 1000 + ordinal;
    canary[i] = i % 2 == 1 ? 0x3c + value % 7 : 1 + value % 253;
  }
  return canary;
}

}  // namespace

u64 free_bytes() {
  u64 free = 0, total = 0;
  cu::memory_info(&free, &total);
  return free;
}

std::vector<std::size_t> pointers_into(device::Buffer buffer, ByteSpan parameters) {
  std::vector<std::size_t> offsets;
  for (std::size_t at = 0; at + sizeof(u64) <= parameters.size(); at += sizeof(u64))
    if (ByteReader{"parameters", parameters}.read<u64>(at) - buffer.address <
        std::max<u64>(buffer.size, 1))
      offsets.push_back(at);
  return offsets;
}

cu::Allocation allocate_plain(u64 size, std::string_view label) {
  cu::Allocation allocation;
  const cu::Result result = cu::allocate.attempt(allocation.out(), std::max<u64>(size, 1));
  if (result == cu::Result::out_of_memory) refuse_size(size, label);
  cu::check(result, cu::allocate.symbol);
  return allocation;
}

// Device memory, and a pinned place on the host into which its canaries are read.
class Memory::Region {
 public:
  explicit Region(u64 size) : size_(size) {
    cu::host_allocate(mirror_.out(), front_bytes + alignment, 0);
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    if (mapped_) cu::unmap.attempt(start(), size_);
    if (reserved_ != 0) cu::address_free.attempt(reserved_, size_ + 2 * moat_bytes);
  }

  void map_between_moats(int device, std::string_view label) {
    const cu::AllocationProperties properties = {.location = {.device = device}};
    cu::Owned<u64, cu::pages_release> pages;  // the mapping keeps them alive
    const cu::Result result = cu::pages_create.attempt(pages.out(), size_, &properties, 0);
    if (result == cu::Result::out_of_memory) refuse_size(size_, label);
    cu::check(result, cu::pages_create.symbol);
    cu::address_reserve(&reserved_, size_ + 2 * moat_bytes, 0, 0, 0);
    cu::map(start(), size_, 0, pages.get(), 0);
    mapped_ = true;
    const cu::Access access = {.location = properties.location};
    cu::set_access(start(), size_, &access, 1);
  }

  void allocate_without_moats(std::string_view label) { plain_ = allocate_plain(size_, label); }

  u64 size() const { return size_; }
  cu::Address end() const { return start() + size_; }
  u8* mirror() const { return static_cast<u8*>(mirror_.get()); }

 private:
  cu::Address start() const { return reserved_ != 0 ? reserved_ + moat_bytes : plain_.get(); }

  u64 size_;
  cu::Address reserved_ = 0;
  bool mapped_ = false;
  cu::Allocation plain_;
  cu::HostAllocation mirror_;
};

struct Memory::Checked {
  std::unique_ptr<Region> region;
  device::Buffer buffer;
  std::string label;
  Bytes canary;  // the bytes before the buffer, then those after it

  u64 slack_bytes() const { return canary.size() - front_bytes; }

  // Looks outwards from the buffer, to name the stray write that is nearest to it.
  void compare() const {
    const u8* found = region->mirror();
    if (std::equal(canary.begin(), canary.end(), found)) return;
    const auto fault = [&](std::string_view side, s64 offset) {
      return Fault(Fault::Kind::crash,
                   fmt::format("out of bounds: it wrote {} of {}, at byte {} of {}", side, label,
                               offset, buffer.size),
                   Fault::Cause::out_of_bounds);
    };
    for (u64 i = 0; i < slack_bytes(); ++i)
      if (found[front_bytes + i] != canary[front_bytes + i])
        throw fault("past the end", static_cast<s64>(buffer.size + i));
    for (u64 i = 1; i <= front_bytes; ++i)
      if (found[front_bytes - i] != canary[front_bytes - i])
        throw fault("before the start", -static_cast<s64>(i));
  }
};

Memory::Memory(int device, cu::Handle stream) : device_(device), stream_(stream) {
  const cu::AllocationProperties properties = {.location = {.device = device}};
  if (cu::attribute_of(device, cu::DeviceAttribute::virtual_memory) != 0)
    cu::granularity(&page_bytes_, &properties, 0);
}

Memory::~Memory() = default;

std::unique_ptr<Memory::Region> Memory::take_region(u64 size, std::string_view label) {
  size = round_up(size, std::max(page_bytes_, alignment));
  std::unique_ptr<Region> region;
  if (size == page_bytes_ && !spare_.empty()) {
    region = std::move(spare_.back());
    spare_.pop_back();
    return region;
  }
  region = std::make_unique<Region>(size);
  if (page_bytes_ != 0)
    region->map_between_moats(device_, label);
  else
    region->allocate_without_moats(label);
  return region;
}

device::Buffer Memory::allocate(u64 size, device::Guard guard, std::string_view label) {
  if (size >> 60 != 0) refuse_size(size, label);  // so that the sums below cannot wrap
  if (guard == device::Guard::plain)
    return {plain_.emplace_back(allocate_plain(size, label)).get(), size};

  const u64 padded = round_up(size, alignment);
  auto region = take_region(front_bytes + padded, label);
  const device::Buffer buffer = {region->end() - padded, size};
  Bytes canary = canary_for(checked_.size(), front_bytes + padded - size);
  u8* mirror = region->mirror();
  std::ranges::copy(canary, mirror);
  cu::upload(buffer.address - front_bytes, mirror, front_bytes, stream_);
  if (padded > size)
    cu::upload(buffer.address + size, mirror + front_bytes, padded - size, stream_);
  checked_.push_back({std::move(region), buffer, std::string(label), std::move(canary)});
  return buffer;
}

void Memory::check_canaries(const device::Workload& launches) {
  std::vector<const Checked*> used;
  for (const Checked& checked : checked_) {
    if (std::ranges::all_of(launches, [&](const device::Launch& launch) {
          return pointers_into(checked.buffer, launch.parameters).empty();
        }))
      continue;
    used.push_back(&checked);
    const auto [address, size] = checked.buffer;
    u8* mirror = checked.region->mirror();
    cu::download(mirror, address - front_bytes, front_bytes, stream_);
    if (checked.slack_bytes() > 0)
      cu::download(mirror + front_bytes, address + size, checked.slack_bytes(), stream_);
  }
  cu::stream_synchronize(stream_);
  for (const Checked* checked : used) checked->compare();
}

void Memory::clear() {
  for (Checked& checked : checked_)
    if (checked.region->size() == page_bytes_ && spare_.size() < most_spare_regions)
      spare_.push_back(std::move(checked.region));
  checked_.clear();
  plain_.clear();
}

}  // namespace workbench::gpu
