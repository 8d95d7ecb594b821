#include "exec/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace workbench::exec {
namespace {

using verify::Kind;

constexpr u64 page_bytes = 64 << 10;
// The first allocations lie so far apart that no 32-bit index leads from one into the next.
constexpr u64 spacious_allocations = 512, wide_gap = u64{17} << 30, narrow_gap = 1 << 20;
constexpr std::size_t remembered_frees = 65536;

u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

bool is_on_device(MemoryKind kind) {
  return kind == MemoryKind::device || kind == MemoryKind::managed;
}

}  // namespace

// An address is used again only once all the others have been.
u64 ProcessMemory::next_address(u64 size) {
  const u64 gap = entries_.size() < spacious_allocations && count_ < spacious_allocations
                      ? wide_gap
                      : narrow_gap;
  while (true) {
    const u64 address = round_up(next_ + gap, page_bytes);
    if (address + size + gap > arena_start + arena_bytes) {
      next_ = arena_start;
      for (const u64 freed : std::exchange(freed_, {})) {
        entries_.erase(freed);
        global_.forget(freed);
      }
      continue;
    }
    const auto other = entries_.lower_bound(next_);
    if (other == entries_.end() || other->first >= address + size + gap) {
      next_ = address + size;
      return address;
    }
    next_ = other->first + other->second.place.size;
  }
}

ProcessMemory::Entry& ProcessMemory::add(Allocation place, History history) {
  if (place.size == 0) throw Refusal{Status::invalid_value};
  if (place.size > global_.free_bytes()) throw Refusal{Status::out_of_memory};
  const bool is_shared = place.kind == MemoryKind::managed || place.kind == MemoryKind::pinned;
  if (is_shared) place.file_offset = file_.end();
  Storage bytes = is_shared ? file_.append(place.size) : make_zeros(place.size);
  if (!bytes) throw Refusal{Status::out_of_memory};
  if (place.address == 0) place.address = next_address(place.size);
  global_.borrow(place.address, {bytes.get(), place.size}, history.label);
  return entries_[place.address] = {place, std::move(history), std::move(bytes)};
}

Allocation ProcessMemory::allocate(const Call& call, MemoryKind kind, u64 size,
                                   u64 registered_address) {
  if (kind == MemoryKind::registered) {
    const auto next = entries_.lower_bound(registered_address);
    if (describe(registered_address) ||
        (next != entries_.end() && next->first - registered_address < size))
      throw Refusal{Status::already_registered};
  }
  Entry& entry = add({kind == MemoryKind::registered ? registered_address : 0, size, kind},
                     {fmt::format("allocation {} ({})", count_ + 1, call.name), call});
  ++count_;
  // What the host writes to the other kinds, we do not see.
  if (kind == MemoryKind::device) {
    entry.written = make_zeros(size);
    global_.placed_below(entry.place.address)->written = entry.written.get();
  }
  return entry.place;
}

Allocation ProcessMemory::allocate_variable(std::string label, u64 size, bool is_managed) {
  Entry& entry =
      add({0, std::max<u64>(size, 1), is_managed ? MemoryKind::managed : MemoryKind::device},
          {std::move(label)});
  entry.is_variable = true;
  return entry.place;
}

void ProcessMemory::release(const Call& call, MemoryKind kind, u64 address) {
  const auto found = entries_.find(address);
  if (found == entries_.end() || found->second.is_variable ||
      (found->second.place.kind != kind &&
       !(is_on_device(kind) && is_on_device(found->second.place.kind))))
    throw Refusal{kind == MemoryKind::registered ? Status::not_registered : Status::invalid_value};
  if (const History& history = found->second.history; history.freed)
    throw Refusal{
        Status::invalid_value,
        {{Kind::use_after_free, fmt::format("it frees {} a second time", history.label)}}};
  retire(call, address);
}

void ProcessMemory::release_all(const Call& call) {
  for (const device::Buffer& live : allocations()) retire(call, live.address);
}

void ProcessMemory::retire(const Call& call, u64 address) {
  Entry& entry = entries_.at(address);
  global_.release(*global_.placed_below(address));
  entry = {entry.place, {entry.history.label, entry.history.made, call}};
  // Registered memory is the program's again, and may be registered anew.
  if (entry.place.kind != MemoryKind::registered) {
    freed_.push_back(address);
    if (freed_.size() <= remembered_frees) return;
    address = freed_.front();
    freed_.pop_front();
  }
  entries_.erase(address);
  global_.forget(address);
}

std::optional<Allocation> ProcessMemory::describe(u64 address) const {
  const auto next = entries_.upper_bound(address);
  if (next == entries_.begin()) return std::nullopt;
  const Entry& entry = std::prev(next)->second;
  if (entry.history.freed || address - entry.place.address >= entry.place.size) return std::nullopt;
  return entry.place;
}

std::vector<device::Buffer> ProcessMemory::allocations() const {
  std::vector<device::Buffer> live;
  for (const auto& [address, entry] : entries_)
    if (!entry.history.freed) live.push_back({address, entry.place.size});
  return live;
}

bool ProcessMemory::is_shared_with_host() const {
  return std::ranges::any_of(entries_, [](const auto& entry) {
    return !entry.second.history.freed && entry.second.place.kind != MemoryKind::device;
  });
}

std::vector<ProcessMemory::History> ProcessMemory::histories_in(std::string_view reason) const {
  std::vector<History> named;
  for (const auto& [address, entry] : entries_)
    if (!entry.is_variable && contains(reason, entry.history.label)) named.push_back(entry.history);
  return named;
}

ProcessMemory::Range ProcessMemory::reach(const Call& call, u64 address, u64 size,
                                          std::string_view verb) {
  u8* bytes = global_.find(address, size);
  if (bytes == nullptr) {
    const device::GlobalMemory::Miss miss = global_.describe(address);
    throw Refusal{
        Status::invalid_value,
        {{miss.is_freed ? Kind::use_after_free : Kind::out_of_bounds,
          fmt::format("{} {} {} {}", call.name, verb, count_of(size, "byte"), miss.place)}}};
  }
  const device::GlobalMemory::Allocation& allocation = *global_.candidate_for(address);
  Range range{{bytes, size}, {}, describe(address).value_or(Allocation{}).kind};
  if (allocation.written != nullptr)
    range.written = {allocation.written + (address - allocation.address), size};
  return range;
}

void ProcessMemory::mark_written(u64 address, u64 size) {
  device::GlobalMemory::Allocation& allocation = *global_.candidate_for(address);
  if (allocation.written == nullptr) return;
  if (size < allocation.size())
    return void(std::memset(allocation.written + (address - allocation.address), 0xff, size));
  allocation.written = nullptr;
  entries_.at(address).written.reset();
}

// Memory that was once written whole stays so.
void ProcessMemory::copy_marks(const Range& from, u64 to) {
  if (from.written.empty()) return mark_written(to, from.bytes.size());
  if (const device::GlobalMemory::Allocation& target = *global_.candidate_for(to);
      target.written != nullptr)
    std::memmove(target.written + (to - target.address), from.written.data(), from.written.size());
}

}  // namespace workbench::exec
