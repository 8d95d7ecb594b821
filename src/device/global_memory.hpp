#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "device/paged_buffer.hpp"

namespace workbench::device {

// A generic address whose high word is one of these points into shared or local memory.
inline constexpr u32 shared_window = 0x0700;
inline constexpr u32 local_window = 0x0800;
// The addresses of the functions that the driver supplies, such as vprintf.
inline constexpr u32 system_window = 0x0900;

// How much a device on the CPU will allocate in all: half of this computer's memory.
u64 global_memory_capacity();

// Each allocation has a high address word to itself, far from the next. So finding it takes no
// search, and a stray access cannot land in a neighbour. Those of a whole program and of a capture
// are instead placed where their owner says, and looked up.
class GlobalMemory {
 public:
  struct Allocation {
    Bytes bytes;
    std::string label;
    std::shared_ptr<PagedBuffer> paged;  // in place of `bytes`
    std::span<u8> borrowed;              // likewise
    u64 address = 0;
    // Where never-written bytes are followed: one for each, 0 until it is written and then 0xff.
    u8* written = nullptr;
    bool is_input = false;  // nothing may write to it, so its reads cannot race
    u64 freed_bytes = 0;    // its size until it was released

    u64 size() const { return paged ? paged->size() : bytes.size() + borrowed.size(); }
    // Its start, for accesses within [begin, end). Null where they should go through `find`.
    u8* quickly(u64 begin, u64 end) {
      if (end <= bytes.size()) return bytes.data();
      if (end <= borrowed.size()) return borrowed.data();
      return paged && end <= paged->size() ? paged->reach_if_cheap(begin, end) : nullptr;
    }
  };

  // With `is_beyond_hosts`, what `allocate` gives lies above every address that a process has.
  explicit GlobalMemory(bool is_beyond_hosts = false)
      : first_high_word_(is_beyond_hosts ? beyond_hosts : 0x1000) {}

  // The low address word of every allocation's first byte.
  static constexpr u32 start = 0x1000'0000;
  static constexpr u64 max_size = 0xe000'0000;

  // Gives the address of `size` zero bytes. Throws a Fault where they do not fit. Copies of this
  // object share the allocations that are paged.
  u64 allocate(u64 size, std::string_view label, bool is_paged = false);

  // The same at that address, or with the caller's own bytes.
  Allocation& place(u64 address, u64 size, std::string_view label, bool is_paged);
  Allocation& borrow(u64 address, std::span<u8> bytes, std::string_view label);

  // Any later access is a use after free. One that was placed can then be forgotten.
  void release(Allocation& allocation);
  void forget(u64 address) { placed_.erase(address); }
  u64 free_bytes() const { return global_memory_capacity() - used_bytes_; }

  Allocation* with_high_word(u32 high) {
    const u32 distance = high - first_high_word_;
    const u32 index = distance / spacing;
    return distance % spacing == 0 && index < allocations_.size() ? &allocations_[index] : nullptr;
  }
  // The last that was placed at this address or below it.
  Allocation* placed_below(u64 address) {
    const auto next = placed_.upper_bound(address);
    return next == placed_.begin() ? nullptr : &std::prev(next)->second;
  }
  // The only one that can hold this address, if any can.
  Allocation* candidate_for(u64 address) {
    Allocation* own = with_high_word(address >> 32);
    return own != nullptr ? own : placed_below(address);
  }

  // Null unless all of the bytes lie in one allocation.
  u8* find(u64 address, u64 size);

  // For an access that `find` refused.
  struct Miss {
    std::string place;  // "at offset 64 of argument 1, which has 64 bytes"
    bool is_freed = false, is_far = true;
  };
  Miss describe(u64 address) const;

  // For one that it found: "offset 64 of argument 1".
  std::string name_place(u64 address) const;

  // The time that paged allocations have taken to get their content.
  double fetching_s() const;

 private:
  static constexpr u32 spacing = 64, beyond_hosts = 0x1'0000;

  Allocation make(u64 address, u64 size, std::string_view label, bool is_paged);
  const Allocation* nearest(u64 address) const;

  u32 first_high_word_;
  std::vector<Allocation> allocations_;
  std::map<u64, Allocation> placed_;
  std::vector<std::shared_ptr<const PagedBuffer>> paged_;  // those among them
  u64 used_bytes_ = 0;
};

}  // namespace workbench::device
