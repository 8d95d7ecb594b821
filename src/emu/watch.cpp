#include "emu/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "emu/block.hpp"

namespace workbench::emu {
namespace {

constexpr u64 most_pages = 1 << 17;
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

Watch::Watch(const Program& program, std::span<const SurveyedBuffer> buffers,
             const SurveyOptions& options, Survey& survey)
    : buffers_(buffers), options_(options), survey_(survey), memories_(buffers.size()) {
  survey.buffers.resize(buffers.size());
  survey.executed.resize(program.steps.size());
}

std::string Watch::name_place(u64 address) const {
  return fmt::format("offset {} of {}", static_cast<s64>(address - address_of(nearest(address))),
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

void Watch::note_conflict(const std::optional<device::Site>& load, u64 address) {
  if (load)
    racing_loads_.emplace(*load->thread, load->offset, address / sector_bytes);
  else
    has_store_conflict_ = true;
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
  std::vector<u32>& early_reads = place.owner->early_reads;
  auto* const bytes = reinterpret_cast<u8*>(lenient_.value.data());
  for (u32 i = 0; i < size; ++i) {
    bytes[i] = place.bytes[i] & ~place.unknown[i];
    if (place.unknown[i] != 0 && early_reads.size() < most_early_reads)
      early_reads.push_back(place.address + i);
  }
  return {place.space, place.address, bytes, reinterpret_cast<u8*>(lenient_.unknown.data())};
}

Place Watch::read(const Accessor& who, const Place& place, u32 size) {
  const u64 thread =
      who.warp.block.index * who.warp.grid.block_shape.count() + who.warp.thread(who.lane);
  const bool is_spoiled =
      is_spoiling() && spoiled_.contains({thread, who.step.index * sass::instruction_bytes,
                                          place.address / sector_bytes});
  if (place.space == Space::shared)
    return is_spoiled ? read_spoiled(read_shared(place, size), size) : read_shared(place, size);
  if (!is_located(place)) return place;
  const u64 mask = mask_of(offset_, size), word = offset_ % page_bytes / 64;
  page_->read[word] |= mask;
  Footprint& footprint = survey_.buffers[buffer_];
  footprint.reads_old_values |= (mask & ~page_->stored[word]) != 0;
  footprint.reads_own_values |= (mask & page_->stored[word]) != 0;
  return is_spoiled && buffers_[buffer_].may_be_written ? read_spoiled(place, size) : place;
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

void Watch::write(const Place& place, u32 size) {
  if (is_located(place)) page_->stored[offset_ % page_bytes / 64] |= mask_of(offset_, size);
}

void Watch::update(const Place& place, u32 size) {
  if (!is_located(place)) return;
  const u64 mask = mask_of(offset_, size), word = offset_ % page_bytes / 64;
  page_->updated[word] |= mask;
  survey_.buffers[buffer_].reads_old_values |= (mask & ~page_->stored[word]) != 0;
}

void Watch::finish_block(Block& block) {
  survey_.is_starved |= std::ranges::any_of(
      block.early_reads, [&](u32 address) { return *block.shared.unknown(address) != 0; });
  const u64 static_end = block.grid.module.static_shared_end;
  survey_.shared_bytes =
      std::max(block.shared_reach, static_end + survey_.shared_bytes) - static_end;
}

void Watch::finish() {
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
}

}  // namespace workbench::emu
