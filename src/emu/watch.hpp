#pragma once

#include <deque>
#include <set>
#include <tuple>
#include <unordered_map>

#include "emu/instructions/access.hpp"
#include "emu/survey.hpp"

namespace workbench::emu {

// The memory of a survey's buffers, which grows a page at a time, and the notes on each access.
class Watch {
 public:
  Watch(const Program& program, std::span<const SurveyedBuffer> buffers,
        const SurveyOptions& options, Survey& survey);

  static u64 address_of(std::size_t buffer) {
    return (first_high_word + buffer * spacing) << 32 | GlobalMemory::start;
  }
  bool finds_races() const { return options_.finds_races; }
  bool weighs_lanes() const { return options_.weighs_lanes; }
  bool is_spoiling() const { return !spoiled_.empty(); }

  bool is_near(u64 address) const { return nearest(address) < buffers_.size(); }
  bool holds(u64 address) const {
    return is_near(address) && address - address_of(nearest(address)) < GlobalMemory::max_size;
  }
  bool is_input(u64 address) const { return !buffers_[nearest(address)].may_be_written; }
  std::string name_place(u64 address) const;

  // An access is first located, and then noted by one of the three that follow.
  u8* locate(u64 address);
  Place read(const Accessor& who, const Place& place, u32 size);
  void write(const Place& place, u32 size);
  void update(const Place& place, u32 size);
  // A whole warp's aligned load from an input. False, and nothing is done, for any other buffer.
  bool read_all(u32 high_word, const Row& offsets, u32 size, u8* elements);

  void cover(u32 first_step, u32 count) { std::fill_n(&survey_.executed[first_step], count, 1); }
  // Loads that race with a store, each as its thread, its offset and the sector that it reads.
  // Empty where two stores race.
  using Loads = std::set<std::tuple<u64, u32, u64>>;
  void note_conflict(const std::optional<device::Site>& load, u64 address);
  Loads racing_loads() const { return has_store_conflict_ ? Loads{} : racing_loads_; }
  // Has these loads return other values from shared memory, and from buffers that are written.
  enum class Spoiling { flip_bits, zero };
  void spoil(Loads loads, Spoiling how) {
    spoiled_ = std::move(loads);
    spoiling_ = how;
  }
  bool has_same_content(const Watch& other) const;

  void finish_block(Block& block);
  void finish();

 private:
  static constexpr u64 first_high_word = 0x100'0000, spacing = 64;
  static constexpr u32 page_bytes = 256, sector_bytes = 32;
  using Bits = std::array<u64, page_bytes / 64>;  // one for each byte

  struct Page {
    u64 number = 0;
    Bits read{}, stored{}, updated{};
    alignas(32) std::array<u8, page_bytes> bytes;
  };
  struct Memory {
    std::deque<Page> pages;
    std::unordered_map<u64, Page*> by_number;
    std::array<Page*, 1024> recent{};
  };

  static u64 nearest(u64 address) {
    return ((address >> 32) - first_high_word + spacing / 2) / spacing;
  }
  static u64 mask_of(u64 offset, u32 size) { return ((u64{1} << size) - 1) << offset % 64; }
  Page& page_at(std::size_t buffer, u64 offset);
  bool is_located(const Place& place) const;
  Place read_shared(const Place& place, u32 size);
  Place read_spoiled(Place place, u32 size);

  std::span<const SurveyedBuffer> buffers_;
  const SurveyOptions& options_;
  Survey& survey_;
  std::vector<Memory> memories_;
  u64 page_count_ = 0;

  // The access that was located last.
  Page* page_ = nullptr;
  std::size_t buffer_ = 0;
  u64 offset_ = 0;

  Stored lenient_;
  Loads racing_loads_, spoiled_;
  Spoiling spoiling_ = Spoiling::zero;
  bool has_store_conflict_ = false;
};

}  // namespace workbench::emu
