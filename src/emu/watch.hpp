#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "emu/instructions/access.hpp"
#include "emu/survey.hpp"

namespace workbench::emu {

// The memory of a survey's buffers, which grows a page at a time, and the notes on each access.
class Watch {
 public:
  Watch(const Program& program, std::span<const SurveyedBuffer> buffers, bool finds_races,
        bool finds_conflicts, Survey& survey);

  static u64 address_of(std::size_t buffer) {
    return (first_high_word + buffer * spacing) << 32 | GlobalMemory::start;
  }
  bool finds_races() const { return finds_races_; }

  bool is_near(u64 address) const { return nearest(address) < buffers_.size(); }
  bool holds(u64 address) const {
    return is_near(address) && address - address_of(nearest(address)) < GlobalMemory::max_size;
  }
  std::string describe(u64 address) const;

  // An access is first located, and then noted by one of the three that follow.
  u8* locate(u64 address);
  Place read(const Accessor& who, const Place& place, u32 size);
  void write(const Accessor& who, const Place& place, u32 size, const Stored& data);
  void update(const Accessor& who, const Place& place, u32 size);
  // A whole warp's aligned load from an input. False, and nothing is done, for any other buffer.
  bool read_all(u32 high_word, const Row& offsets, u32 size, u8* elements);

  void cover(u32 first_step, u32 count) { std::fill_n(&survey_.executed[first_step], count, 1); }
  // Loads that race with a store, each as its block, thread and step. Empty where two stores race.
  using Loads = std::set<std::tuple<u64, u16, u32>>;
  Loads racing_loads() const { return has_store_conflict_ ? Loads{} : racing_loads_; }
  // Has these loads return other values from buffers that are written.
  enum class Spoiling { flip_bits, zero };
  void spoil(Loads loads, Spoiling how) {
    spoiled_ = std::move(loads);
    spoiling_ = how;
  }
  bool has_same_content(const Watch& other) const;

  void finish_block(Block& block);
  void finish(std::optional<SurveyOptions::Byte> find_writer);

 private:
  static constexpr u64 first_high_word = 0x100'0000, spacing = 64;
  static constexpr u32 page_bytes = 256;
  using Bits = std::array<u64, page_bytes / 64>;  // one for each byte

  struct Access {
    u64 block = 0;
    u32 step = 0;
    u32 epoch = 0;   // its block's barriers so far
    u32 serial = 0;  // the same for the lanes of one store
    u16 thread = 0;
    bool is_set = false;
    bool changed = false;
  };
  struct History {
    Access store, load, update;
    bool was_changed = false;  // by that store or an earlier one
  };
  struct Page {
    u64 number = 0;
    Bits read{}, stored{}, updated{};
    std::vector<History> histories;  // for each granule, in a buffer that is written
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
  std::span<History> located_histories(u32 size);
  Access access_of(const Accessor& who) const;
  // False for a conflict.
  bool check_order(const Accessor& who, const Access& now, const Access& earlier,
                   std::string_view verb, std::string_view earlier_verb);
  device::Site site_of(const Access& access) const;
  Place read_shared(const Place& place, u32 size);
  Place read_spoiled(Place place, u32 size);
  void note_racing_load(const Access& load);

  const Program& program_;
  std::span<const SurveyedBuffer> buffers_;
  bool finds_races_, finds_conflicts_;
  Survey& survey_;
  std::vector<Memory> memories_;
  u64 page_count_ = 0, history_count_ = 0, block_threads_ = 0;

  // The access that was located last.
  Page* page_ = nullptr;
  std::size_t buffer_ = 0;
  u64 offset_ = 0;

  u32 serial_ = 0;
  std::tuple<const Warp*, u32, unsigned> last_store_;  // its warp, step and lane
  std::vector<u32> early_reads_;                       // of shared memory, in this block
  Stored lenient_;
  Loads racing_loads_, spoiled_;
  Spoiling spoiling_ = Spoiling::zero;
  bool has_store_conflict_ = false;
};

}  // namespace workbench::emu
