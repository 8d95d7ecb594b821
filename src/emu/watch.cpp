#include "emu/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "emu/block.hpp"

namespace workbench::emu {
namespace {

constexpr u64 most_pages = 1 << 17, most_histories = 1 << 20;
constexpr std::size_t most_early_reads = 1 << 16;

void add_runs(Runs& to, u64 origin, u64 bits) {
  to.bytes += std::popcount(bits);
  for (u64 at = origin; bits != 0;) {
    const int gap = std::countr_zero(bits), length = std::countr_one(bits >> gap);
    at += gap;
    if (!to.runs.empty() && to.runs.back().end == at)
      to.runs.back().end += length;
    else
      to.runs.push_back({at, at + length});
    at += length;
    bits = gap + length == 64 ? 0 : bits >> (gap + length);
  }
}

}  // namespace

Watch::Watch(const Program& program, std::span<const SurveyedBuffer> buffers, bool finds_races,
             bool finds_conflicts, Survey& survey)
    : program_(program),
      buffers_(buffers),
      finds_races_(finds_races),
      finds_conflicts_(finds_conflicts),
      survey_(survey),
      memories_(buffers.size()) {
  survey.buffers.resize(buffers.size());
  survey.executed.resize(program.steps.size());
}

std::string Watch::describe(u64 address) const {
  return fmt::format("at offset {} of {}", static_cast<s64>(address - address_of(nearest(address))),
                     buffers_[nearest(address)].label);
}

Watch::Page& Watch::page_at(std::size_t buffer, u64 offset) {
  Memory& memory = memories_[buffer];
  const u64 number = offset / page_bytes;
  Page*& recent = memory.recent[number * 0x9e3779b97f4a7c15 >> 54];
  if (recent != nullptr && recent->number == number) return *recent;
  Page*& page = memory.by_number[number];
  if (page == nullptr) {
    if (++page_count_ > most_pages)
      throw device::Fault(FaultKind::timeout, "it touches too much memory");
    page = &memory.pages.emplace_back();
    page->number = number;
    buffers_[buffer].fill(number * page_bytes, page->bytes);
  }
  return *(recent = page);
}

u8* Watch::locate(u64 address) {
  buffer_ = nearest(address);
  offset_ = address - address_of(buffer_);
  page_ = &page_at(buffer_, offset_);
  return &page_->bytes[offset_ % page_bytes];
}

bool Watch::is_located(const Place& place) const {
  return page_ != nullptr && place.bytes == &page_->bytes[offset_ % page_bytes];
}

std::span<Watch::History> Watch::located_histories(u32 size) {
  const u32 granule = program_.narrowest_global_access;
  if (page_->histories.empty()) {
    history_count_ += page_bytes / granule;
    if (history_count_ > most_histories) return {};
    page_->histories.resize(page_bytes / granule);
  }
  return {&page_->histories[offset_ % page_bytes / granule], std::max(size / granule, 1U)};
}

Watch::Access Watch::access_of(const Accessor& who) const {
  const Block& block = who.warp.block;
  return {block.index,
          who.step.index,
          block.barriers_passed,
          0,
          static_cast<u16>(who.warp.thread(who.lane)),
          true};
}

device::Site Watch::site_of(const Access& access) const {
  const sass::Instruction& instruction = program_.listing[access.step];
  return {instruction.text, instruction.offset, access.block * block_threads_ + access.thread,
          program_.name};
}

// The lanes of a warp count as ordered, but for those of one store: machine code keeps no trace of
// __syncwarp.
bool Watch::check_order(const Accessor& who, const Access& now, const Access& earlier,
                        std::string_view verb, std::string_view earlier_verb) {
  if (!earlier.is_set) return true;
  const bool is_other_warp = now.thread / warp_size != earlier.thread / warp_size;
  const bool is_same_store = now.serial != 0 && now.serial == earlier.serial;
  if (now.block == earlier.block &&
      (now.epoch != earlier.epoch || !(is_other_warp || is_same_store)))
    return true;
  if (survey_.conflict) return false;
  block_threads_ = who.warp.grid.block_shape.count();
  const device::Site other = site_of(earlier);
  try {
    fail(who.step, who.warp, who.lane, FaultKind::hazard,
         fmt::format("a race in global memory: it {} offset {} of {}, which {} of block {} {} "
                     "(`{}` at {:#06x}) with nothing to order them",
                     verb, offset_, buffers_[buffer_].label,
                     describe_thread(who.warp.grid, earlier.thread), earlier.block, earlier_verb,
                     other.instruction, other.offset),
         Cause::race, other);
  } catch (const device::Fault& fault) {
    survey_.conflict = fault;
  }
  return false;
}

void Watch::note_racing_load(const Access& load) {
  racing_loads_.emplace(load.block, load.thread, load.step);
}

Place Watch::read_spoiled(Place place, u32 size) {
  auto* const bytes = reinterpret_cast<u8*>(lenient_.value.data());
  for (u32 i = 0; i < size; ++i) bytes[i] = spoiling_ == Spoiling::zero ? 0 : place.bytes[i] ^ 0x15;
  place.bytes = bytes;
  return place;
}

bool Watch::has_same_content(const Watch& other) const {
  const auto is_same = [](const Page& ours, const Page& theirs) {
    return ours.number == theirs.number && ours.stored == theirs.stored &&
           ours.bytes == theirs.bytes;
  };
  return std::ranges::equal(memories_, other.memories_,
                            [&](const Memory& ours, const Memory& theirs) {
                              return std::ranges::equal(ours.pages, theirs.pages, is_same);
                            });
}

Place Watch::read_shared(const Place& place, u32 size) {
  auto* const bytes = reinterpret_cast<u8*>(lenient_.value.data());
  for (u32 i = 0; i < size; ++i) {
    bytes[i] = place.bytes[i] & ~place.unknown[i];
    if (place.unknown[i] != 0 && early_reads_.size() < most_early_reads)
      early_reads_.push_back(place.address + i);
  }
  return {place.space, place.address, bytes, reinterpret_cast<u8*>(lenient_.unknown.data())};
}

Place Watch::read(const Accessor& who, const Place& place, u32 size) {
  if (place.space == Space::shared) return read_shared(place, size);
  if (!is_located(place)) return place;
  const u64 mask = mask_of(offset_, size), word = offset_ % page_bytes / 64;
  page_->read[word] |= mask;
  Footprint& footprint = survey_.buffers[buffer_];
  footprint.reads_old_values |= (mask & ~page_->stored[word]) != 0;
  footprint.reads_own_values |= (mask & page_->stored[word]) != 0;
  if (!finds_conflicts_ || !buffers_[buffer_].may_be_written) return place;
  const Access now = access_of(who);
  if (spoiled_.contains({now.block, now.thread, now.step})) return read_spoiled(place, size);
  for (History& history : located_histories(size)) {
    // A block that repeats the value has it for its own readers, but not for another block's.
    if ((history.store.changed || (history.was_changed && history.store.block != now.block)) &&
        !check_order(who, now, history.store, "reads", "wrote"))
      note_racing_load(now);
    // Of two readers, the one from another block stays unordered for ever.
    if (!history.load.is_set ||
        (history.load.block == now.block && history.load.epoch != now.epoch))
      history.load = now;
  }
  return place;
}

bool Watch::read_all(u32 high_word, const Row& offsets, u32 size, u8* elements) {
  const u64 buffer = nearest(u64{high_word} << 32);
  if (buffer >= buffers_.size() || address_of(buffer) >> 32 != high_word ||
      buffers_[buffer].may_be_written)
    return false;
  survey_.buffers[buffer].reads_old_values = true;
  Page* page = &page_at(buffer, offsets[0]);
  for (const u32 offset : offsets) {
    if (offset / page_bytes != page->number) page = &page_at(buffer, offset);
    page->read[offset % page_bytes / 64] |= mask_of(offset, size);
    const u8* from = &page->bytes[offset % page_bytes];
    if (size == 4)
      std::memcpy(elements, from, 4);
    else
      std::memcpy(elements, from, size);
    elements += size;
  }
  return true;
}

void Watch::write(const Accessor& who, const Place& place, u32 size, const Stored& data) {
  if (!is_located(place)) return;
  page_->stored[offset_ % page_bytes / 64] |= mask_of(offset_, size);
  if (!finds_conflicts_ && !finds_races_) return;
  const auto [warp, step, lane] = std::exchange(last_store_, {&who.warp, who.step.index, who.lane});
  if (warp != &who.warp || step != who.step.index || lane >= who.lane) ++serial_;
  block_threads_ = who.warp.grid.block_shape.count();
  Access now = access_of(who);
  now.serial = serial_;
  const u32 granule = program_.narrowest_global_access;
  u32 at = 0;
  for (History& history : located_histories(size)) {
    now.changed = std::memcmp(place.bytes + at, reinterpret_cast<const u8*>(data.value.data()) + at,
                              granule) != 0;
    at += granule;
    if (finds_conflicts_ && now.changed) {
      has_store_conflict_ |= !check_order(who, now, history.store, "writes", "wrote");
      if (!check_order(who, now, history.load, "writes", "read")) note_racing_load(history.load);
    }
    history.store = now;
    history.was_changed |= now.changed;
  }
}

void Watch::update(const Accessor& who, const Place& place, u32 size) {
  if (!is_located(place)) return;
  const u64 mask = mask_of(offset_, size), word = offset_ % page_bytes / 64;
  page_->updated[word] |= mask;
  survey_.buffers[buffer_].reads_old_values |= (mask & ~page_->stored[word]) != 0;
  if (!finds_races_) return;
  block_threads_ = who.warp.grid.block_shape.count();
  for (History& history : located_histories(size)) history.update = access_of(who);
}

void Watch::finish_block(Block& block) {
  survey_.is_starved |= std::ranges::any_of(
      early_reads_, [&](u32 address) { return *block.shared.unknown(address) != 0; });
  early_reads_.clear();
}

void Watch::finish(std::optional<SurveyOptions::Byte> find_writer) {
  for (std::size_t buffer = 0; buffer < memories_.size(); ++buffer) {
    std::vector<const Page*> pages;
    for (const Page& page : memories_[buffer].pages) pages.push_back(&page);
    std::ranges::sort(pages, {}, &Page::number);
    Footprint& footprint = survey_.buffers[buffer];
    for (const Page* page : pages)
      for (u64 word = 0; word < page->read.size(); ++word) {
        const u64 origin = page->number * page_bytes + 64 * word;
        add_runs(footprint.read, origin, page->read[word]);
        add_runs(footprint.stored, origin, page->stored[word]);
        add_runs(footprint.updated, origin, page->updated[word]);
        add_runs(footprint.touched, origin,
                 page->read[word] | page->stored[word] | page->updated[word]);
      }
  }
  survey_.is_free_of_conflicts =
      finds_conflicts_ && !survey_.conflict && !survey_.fault && history_count_ <= most_histories;
  if (!find_writer) return;
  const auto& pages = memories_[find_writer->buffer].by_number;
  const auto page = pages.find(find_writer->offset / page_bytes);
  if (page == pages.end() || page->second == nullptr || page->second->histories.empty()) return;
  const History& history =
      page->second->histories[find_writer->offset % page_bytes / program_.narrowest_global_access];
  const Access& writer = history.update.is_set ? history.update : history.store;
  if (writer.is_set) survey_.writer = site_of(writer);
}

}  // namespace workbench::emu
