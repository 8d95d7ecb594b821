#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "emu/paged_buffer.hpp"

namespace workbench::emu {

// A generic address whose high word is one of these points into shared or local memory.
inline constexpr u32 shared_window = 0x0700;
inline constexpr u32 local_window = 0x0800;
// The addresses of the functions that the driver supplies, such as vprintf.
inline constexpr u32 system_window = 0x0900;

// Each allocation has a high address word to itself, far from the next. So finding it takes no
// search, and a stray access cannot land in a neighbour.
class GlobalMemory {
 public:
  struct Allocation {
    Bytes bytes;
    std::string label;
    std::shared_ptr<PagedBuffer> paged;  // in place of `bytes`
    bool is_input = false;               // nothing may write to it, so its reads cannot race

    u64 size() const { return paged ? paged->size() : bytes.size(); }
    // Its start, for accesses within [begin, end). Null where they should go through `find`.
    u8* quickly(u64 begin, u64 end) {
      if (end <= bytes.size()) return bytes.data();
      return paged && end <= paged->size() ? paged->reach_if_cheap(begin, end) : nullptr;
    }
  };

  // The low address word of every allocation's first byte.
  static constexpr u32 start = 0x1000'0000;
  static constexpr u64 max_size = 0xe000'0000;

  // Gives the address of `size` zero bytes. Throws a Fault where they do not fit. Copies of this
  // object share the allocations that are paged.
  u64 allocate(u64 size, std::string_view label, bool is_paged = false);

  // Any later access is out of bounds.
  void release(Allocation& allocation);

  Allocation* with_high_word(u32 high) {
    const u32 distance = high - first_high_word;
    const u32 index = distance / spacing;
    return distance % spacing == 0 && index < allocations_.size() ? &allocations_[index] : nullptr;
  }

  // Null unless all of the bytes lie in one allocation.
  u8* find(u64 address, u64 size);

  // For an access that `find` refused: "at offset 64 of argument 1, which has 64 bytes".
  std::string describe(u64 address) const;

  // For one that it found: "offset 64 of argument 1".
  std::string name_place(u64 address) const;

  // The time that paged allocations have taken to get their content.
  double fetching_s() const;

 private:
  static constexpr u32 first_high_word = 0x1000;
  static constexpr u32 spacing = 64;

  static u64 address_of(u64 index) { return (first_high_word + index * spacing) << 32 | start; }

  std::vector<Allocation> allocations_;
  std::vector<std::shared_ptr<const PagedBuffer>> paged_;  // those among them
  u64 used_bytes_ = 0;
};

// How much the emulator will allocate in all: half of this computer's memory.
u64 global_memory_capacity();

}  // namespace workbench::emu
